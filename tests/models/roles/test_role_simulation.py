"""``simulate`` against Pólya urns, which draw the same corpora without drawing any parameter."""

import random

import numpy as np
import pytest
from scipy.special import softmax

from jaxtext.corpus.sentences.places import Places
from jaxtext.inference.plans import Options
from jaxtext.inference.run import Run, Schedule
from jaxtext.models.roles import role_tagger
from jaxtext.models.roles.dmr import features
from jaxtext.models.roles.tagger.markov import Training
from tests.models.roles.articles import TOY_MODELS, assert_alike, toy

CORPUS, SIZE = toy(), 1000
PLACES = Places(CORPUS)
BY_TOKEN, BY_SENTENCE = np.array([*"0001211331222300110"], int), np.array([0, 1, 0, 1, 1, 0])
DRAWS = {
    "sent-lda-w": {"assignments": BY_TOKEN % 2},
    "sent-lda-s": {"assignments": BY_SENTENCE},
    "multicorpus-lda": {"assignments": BY_TOKEN, "switch_prior": np.array([0.9, 0.5])},
    "dmr": {"assignments": BY_TOKEN % 2, "coefficients": 3 * np.eye(7, 2, -1)},
    "role-tagger": {"assignments": BY_SENTENCE},
}


class Urns(dict):
    def take(self, rng, name, prior, seen=None):
        """Draw from an urn, unless the draw has been seen, and put back one more of the kind."""
        urn = self[name] = list(self.get(name, prior))
        drawn = rng.choices(range(len(urn)), urn)[0] if seen is None else seen
        urn[drawn] += 1
        return drawn


def fit_in_one_draw(name):
    model, state = TOY_MODELS[name], {key: x[None] for key, x in DRAWS[name].items()}
    plan = model._plan(CORPUS, Options())
    return model._result(CORPUS, Run(0, Schedule(1, 0, 1), plan.to_record(), state))


def cue_words(model, priors, draw, urns, rng, replay):
    """Go through the corpus: replaying the draw and its words, or drawing anew."""
    for token, sentence in enumerate(PLACES.of_tokens):
        z = int(draw["assignments"][token if model.unit == "word" else sentence])
        kind, topic, own, word = (
            (int(z < 2), z - 2, z, CORPUS.words[token]) if replay else [None] * 4
        )
        doc, group = PLACES.docs[sentence], priors.members[sentence]
        if "switch_prior" in draw and not urns.take(rng, sentence, draw["switch_prior"], kind):
            topic = urns.take(rng, ("doc", doc), [model.topic_alpha] * 2, topic)
            yield urns.take(rng, (PLACES.domains[doc], topic), [model.topic_beta] * 4, word)
            continue
        if model.unit == "word" or token in CORPUS.sentences.offsets:
            label = urns.take(rng, ("group", group), priors.group_label[group], own)
        yield urns.take(rng, ("label", label), priors.label_word[label], word)


@pytest.mark.parametrize("name", ["sent-lda-w", "sent-lda-s", "multicorpus-lda", "dmr"])
def test_a_cue_model_simulates_what_urns_draw(name, monkeypatch):
    model, rng, urns, draw = TOY_MODELS[name], random.Random(0), Urns(), DRAWS[name]
    fit = fit_in_one_draw(name)
    priors = model._priors(PLACES, fit._plan)
    monkeypatch.setattr(type(model), "_priors", lambda *_, known=priors: known)
    if name == "dmr":
        scores = features(PLACES, fit._plan.sections).to_numpy() @ draw["coefficients"]
        priors = priors._replace(group_label=model.alpha * softmax(scores, axis=1))
    list(cue_words(model, priors, draw, urns, rng, replay=True))
    expected = [list(cue_words(model, priors, draw, Urns(urns), rng, False)) for _ in range(SIZE)]
    assert_alike([fit.simulate(seed).words for seed in range(SIZE)], expected)


def test_the_tagger_simulates_what_urns_draw(monkeypatch):
    """The toy's labelled sentence is a whole section, so it tells nothing of other labels."""
    z, rng, urns = BY_SENTENCE, random.Random(0), Urns()
    fit = fit_in_one_draw("role-tagger")
    training = Training(CORPUS, fit._plan, fit.model.unlabelled_weight)
    data, terms = training.data(), [term for term in training.modelled if term < CORPUS.num_words]
    monkeypatch.setattr(training, "data", lambda: data)
    monkeypatch.setattr(role_tagger, "Training", lambda *_: training)
    priors = data.term_prior[:, : len(terms)]

    def chain(urns, given):
        label = None
        for group, start, known in zip(data.groups[1:], data.starts[1:], given, strict=True):
            row = group, -1 if start else label
            yield (label := urns.take(rng, row, data.transition_prior[row], known))

    def words(urns):
        labels = np.array([0, *chain(urns, [None] * 5)])[PLACES.of_tokens]
        return [
            terms[urns.take(rng, label, priors[label])] if word in terms else word
            for label, word in zip(labels, CORPUS.words, strict=True)
        ]

    urns.take(rng, (data.groups[0], -1), data.transition_prior[data.groups[0], -1], z[0])
    list(chain(urns, z[1:]))
    for sentence, word in set(zip(PLACES.of_tokens, CORPUS.words, strict=True)):
        if word in terms:
            urns.take(rng, z[sentence], priors[z[sentence]], terms.index(word))
    expected = [words(Urns(urns)) for _ in range(SIZE)]
    assert_alike([fit.simulate(seed).words for seed in range(SIZE)], expected)


@pytest.mark.parametrize("name", TOY_MODELS)
def test_a_simulated_corpus_keeps_its_sentences(name):
    simulated = fit_in_one_draw(name).simulate()
    assert simulated.sentences.texts is None
    for kept in "offsets", "doc_offsets", "sections", "labels", "domains":
        np.testing.assert_equal(getattr(simulated.sentences, kept), getattr(CORPUS.sentences, kept))
