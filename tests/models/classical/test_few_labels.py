import itertools
import signal

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import jaxtext as jt
from jaxtext import storage
from jaxtext.inference import jitted
from jaxtext.inference.run import Run, Schedule
from jaxtext.models.classical import missing_labels
from jaxtext.models.classical.training import class_members, cross_scores, label_folds
from jaxtext.samplers.classical import cpu_labels
from jaxtext.samplers.classical import labels as jax_labels
from tests.contract.write_saved_runs import SAVED
from tests.interrupts import after_each_record

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*have no label"),
    pytest.mark.xdist_group("naive-bayes-sampled"),
]
USE = jt.NaiveBayes(unlabelled="use")


def last_draws(engine, data, known, size):
    """Of many chains that start together, with their log joints."""
    draws = {"assignments": data.bounds[known.clip(0)], "known": known}
    draws = {name: np.tile(row, (size, 1)).astype(np.int32) for name, row in draws.items()}
    if engine == "numba":
        state = cpu_labels.unpack(draws, data)
        for sweep in range(8):
            cpu_labels.step([np.random.default_rng([sweep, 0])] * size, state, data, sweep)
        return cpu_labels.pack(state, data), cpu_labels.traces(state, data)["log_joint"]
    run = Run(0, Schedule(30, 29, 1), {}, draws)
    chains = jitted.JittedChains(jax_labels.KERNEL, jax_labels.Data.of(data), run, 1)
    chains.sweep(0, 30)
    return chains.draws(), chains.traces()["log_joint"]


@pytest.mark.parametrize("engine", ["numba", pytest.param("jax", marks=pytest.mark.slow)])
def test_the_kernel_reaches_the_enumerated_posterior(engine):
    # The last two documents are longer than a run of four factors, and than one of 32.
    counts = np.array([[2, 0, 0], [0, 1, 1], [0, 0, 0], [3, 1, 2], [15, 8, 12]])
    if engine == "jax":
        counts[-1] = 0, 4, 1  # Blocked chains are slow to move so long a document.
    known, owners, beta, size = np.array([0, 1, -1, -1, -1]), np.array([0, 0, 1]), 0.6, 4000

    def log_joint(z):
        if ((known >= 0) & (owners[z] != known)).any():
            return -np.inf
        members = np.eye(3)[z].T
        words = members @ counts + beta
        terms = special.gammaln(members.sum(1) + 1) - special.gammaln(words.sum(1))
        return terms.sum() + special.gammaln(words).sum()

    states = np.array(list(itertools.product(range(3), repeat=5)))
    exact = special.softmax([log_joint(z) for z in states])
    bags = cpu_labels.Bags.of(jt.Corpus.from_counts(counts).counts())
    data = cpu_labels.Data(bags, np.array([0, 2, 3]), 3, beta)
    draws, log_joints = last_draws(engine, data, known, size)
    drawn = draws["assignments"] @ 3 ** np.arange(5)[::-1]
    observed = np.bincount(drawn, minlength=len(states))
    assert not observed[exact == 0].any()
    cells = np.where(size * exact < 10, exact.argmax(), np.arange(len(states)))
    observed, expected = np.bincount(cells, observed), np.bincount(cells, size * exact)
    assert stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue > 1e-3
    logs = np.log(exact[drawn])
    assert abs(logs.mean() + stats.entropy(exact)) < 4 * stats.sem(logs)
    assert np.ptp(log_joints - logs) < (1e-9 if engine == "numba" else 1e-3)


def test_a_fit_holds_the_enumerated_probabilities_of_the_missing_labels():
    counts = np.array([[3, 1, 0], [0, 1, 2], [1, 1, 1], [2, 0, 1], [0, 2, 1]])
    corpus = jt.Corpus.from_counts(counts, labels=["a", "b", ["a", "b"], None, None])
    given = counts[[0, 1]] + counts[2]
    tables = [given + np.eye(2)[list(z)].T @ counts[3:] for z in np.ndindex(2, 2)]
    logs = [
        special.gammaln(table + 0.5).sum() - special.gammaln(table.sum(1) + 1.5).sum()
        for table in tables
    ]
    exact = special.softmax(logs + np.log([12, 9, 9, 12]))
    model = jt.NaiveBayes(0.5, unlabelled="use", subclasses=1, guard=False)
    fit = model.fit(corpus, num_chains=400, num_sweeps=6)
    mean = np.average(tables, 0, exact)
    # One draw a chain would have this error, and three have no more.
    stderr = np.sqrt(np.average((tables - mean) ** 2, 0, exact) / 400)
    assert (np.abs(fit.counts - mean) < 4 * stderr).all()


@pytest.mark.slow
def test_both_kernels_agree_with_nuts():
    texts = ["aab", "bcc", "abc", "aac", "cc", "", "ab"]
    labels = ["x", "y", ["x", "y"], None, None, None, "x"]
    corpus = jt.Corpus.from_tokens(map(list, texts), labels=labels)
    model = jt.NaiveBayes(0.7, unlabelled="use", subclasses=2)
    check = jt.check_against_nuts(model, corpus, num_nuts_draws=1000)
    assert check, check.table
    data, size = missing_labels.kernel_data(corpus, 2, 0.7), 1000
    draws, _ = last_draws("jax", data, missing_labels.label_rows(class_members(corpus)[1])[1], size)
    sites = missing_labels._site_means(cpu_labels.unpack(draws, data), data).values()
    ours, nuts = np.hstack([site.reshape(size, -1) for site in sites]), check.table
    errors = np.hypot(stats.sem(ours), nuts["nuts_stderr"])
    assert (abs(ours.mean(0) - nuts["nuts"]) < check.threshold * errors).all()


def test_the_program_draws_words_for_every_document():
    from numpyro.infer import Predictive

    corpus = jt.Corpus.from_tokens([["a", "b"], ["c"], ["c", "a"]])
    draw = Predictive(USE.program(corpus.replace(labels=["x", "y", None])), num_samples=1)
    sites = jax.eval_shape(lambda key: draw(key, observed=False), jax.random.key(0))
    assert (sites["words"].shape, sites["class_and_word"].shape) == ((1, 5), (1, 2, 3))


def subjects(size, num_classes=3, burstiness=0.002, seed=0):
    """Documents and their classes. Each has its own word probabilities, near its class's."""
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.full(400, 2.0), num_classes)
    classes = np.arange(size) % num_classes
    own = np.array([rng.dirichlet(row / burstiness) for row in phi[classes]])
    return rng.multinomial(rng.integers(10, 80, size), own), classes


def partly_labelled(counts, classes, num_labels):
    labels = [*classes[:num_labels].tolist(), *[None] * (len(classes) - num_labels)]
    return jt.Corpus.from_counts(counts, labels=labels, ids=[f"d{i}" for i in range(len(counts))])


@pytest.fixture(scope="module")
def task():
    counts, classes = subjects(900)
    corpus = partly_labelled(counts[:600], classes[:600], 15)
    return corpus, jt.Corpus.from_counts(counts[600:]), classes


@pytest.fixture(scope="module")
def fit(task):
    return USE.fit(task[0])


def test_unlabelled_documents_raise_accuracy(task, fit):
    corpus, test, classes = task
    plain = np.mean(jt.NaiveBayes().fit(corpus).predict(test) == classes[600:])
    assert np.mean(fit.predict(test) == classes[600:]) > plain + 0.1
    assert fit.counts.sum() == pytest.approx(corpus.num_tokens)
    assert fit.cross_validation()["chosen"].to_dict() == {"ignore": False, "use": True}
    guesses = fit.missing_labels()
    assert list(guesses["document"]) == list(corpus.ids[15:])
    assert np.mean(guesses["label"] == classes[15:600]) > plain + 0.1


def test_a_seed_fixes_the_draws(task, fit):
    np.testing.assert_array_equal(USE.fit(task[0], seed=0).counts, fit.counts)
    assert not np.array_equal(USE.fit(task[0], seed=1).counts, fit.counts)


@pytest.mark.parametrize("engine", ["auto", pytest.param("jax", marks=pytest.mark.slow)])
def test_a_stopped_fit_goes_on_to_the_result_of_an_unbroken_one(
    task, engine, tmp_path, monkeypatch
):
    (corpus, test, classes), path = task, tmp_path / "run.jaxtext"
    whole = USE.fit(corpus, engine=engine)
    plain = np.mean(jt.NaiveBayes().fit(corpus).predict(test) == classes[600:])
    assert np.mean(whole.predict(test) == classes[600:]) > plain + 0.1

    with monkeypatch.context() as patch:
        after_each_record(patch, lambda done: done == 6 and signal.raise_signal(signal.SIGINT))
        with pytest.warns(jt.ConvergenceWarning, match="Stopped after 6 of 8"):
            assert not USE.fit(corpus, engine=engine, checkpoint=path).finished
    with pytest.raises(FileExistsError, match="unfinished"):
        USE.fit(corpus, seed=1, checkpoint=path)
    for same in jt.load(path).resume(), jt.load(path).resume(2), USE.fit(corpus, checkpoint=path):
        assert same.finished
        np.testing.assert_equal(same._result_record(), whole._result_record())


def test_a_fit_without_chains_says_so(tmp_path):
    fit = jt.load(SAVED / "format-2" / "naive-bayes-sampled.jaxtext")
    with pytest.raises(ValueError, match="no chains"):
        fit.resume(2)
    with pytest.raises(ValueError, match="leave out checkpoint"):
        jt.NaiveBayes().fit(fit.corpus, checkpoint=tmp_path / "run.jaxtext")


def test_folds_are_scored_by_chains_that_lack_their_labels(task):
    hidden = (
        USE.fit(task[0], num_chains=2)._sampled.run.state["known"][:, :15] == cpu_labels.UNKNOWN
    )
    assert list(hidden.sum(1)) == [0, 0, 3, 3, 3, 3, 3]
    assert (hidden.sum(0) == 1).all()


def test_unlabelled_documents_that_hurt_are_set_aside(tmp_path):
    # One word gives the label away, and the unlabelled documents have both such words.
    counts, classes = subjects(700, num_classes=4)
    classes = np.random.default_rng(1).integers(2, size=700)
    marks = 2 * np.eye(2, dtype=int)[classes]
    marks[100:] = 2
    counts = np.c_[counts, marks]
    corpus = partly_labelled(counts, classes, 100)
    with pytest.warns(UserWarning, match="600 unlabelled documents were not used, as they lowered"):
        fit = USE.fit(corpus)
    fit.save(tmp_path / "run.jaxtext")
    for same in fit, jt.load(tmp_path / "run.jaxtext"):
        np.testing.assert_array_equal(same.counts, jt.NaiveBayes().fit(corpus).counts)
        assert same.cross_validation()["chosen"].to_dict() == {"ignore": True, "use": False}
    forced = jt.NaiveBayes(unlabelled="use", guard=False).fit(corpus)
    assert forced.counts.sum() == pytest.approx(corpus.num_tokens)


def test_a_loaded_fit_chooses_the_same_and_a_forged_one_is_refused(fit, tmp_path):
    fit.save(path := tmp_path / "run.jaxtext")
    pd.testing.assert_frame_equal(jt.load(path).label_next(5), fit.label_next(5))
    record = storage.read(path)
    record["result"]["run"]["state"]["assignments"] = fit._sampled.run.state["assignments"] + 99
    storage.write(path, record, overwrite=True)
    with pytest.raises(ValueError, match="assignments has values outside"):
        jt.load(path)
    record["result"]["shares"] = -record["result"]["shares"]
    storage.write(path, record, overwrite=True)
    with pytest.raises(ValueError, match="not probabilities"):
        jt.load(path)


@pytest.mark.parametrize("rule", ["posterior_mean", "bayesian"])
def test_cross_validation_equals_refitting(rule):
    counts, classes = subjects(10, num_classes=2)
    corpus = jt.Corpus.from_counts(counts, labels=classes)
    members = class_members(corpus)[1]
    folds = label_folds(members)
    scores = cross_scores(corpus.counts(), members, folds, 0.1, rule)
    rest = jt.Corpus.from_counts(counts[folds != 2], labels=classes[folds != 2], min_count=1)
    held = jt.Corpus.from_counts(counts[folds == 2])
    expected = jt.NaiveBayes(rule=rule).fit(rest).predict_log_proba(held)
    np.testing.assert_allclose(special.log_softmax(scores[folds == 2], 1), expected, atol=1e-9)


def test_calibrated_probabilities_hold_where_raw_ones_do_not():
    counts, classes = subjects(3000, burstiness=0.03)
    corpus, test = partly_labelled(counts[:600], classes[:600], 600), counts[600:]
    raw, soft = (
        jt.NaiveBayes(calibrate=calibrate).fit(corpus).predict_proba(jt.Corpus.from_counts(test))
        for calibrate in (False, True)
    )
    np.testing.assert_array_equal(raw.argsort(1), soft.argsort(1))
    accuracy = np.mean(raw.argmax(1) == classes[600:])
    stderr = np.sqrt(accuracy * (1 - accuracy) * (1 / 600 + 1 / 2400))
    assert abs(soft.max(1).mean() - accuracy) < 3 * stderr < raw.max(1).mean() - accuracy


def test_label_next_covers_the_subjects_that_have_no_label():
    texts = ["apple pear", "saw nail", "apple pear", "saw nail", "", *["cat dog cow"] * 5]
    texts += ["red blue green"] * 3
    corpus = jt.Corpus.from_texts(texts, labels=["fruit", "tools"] + [None] * 11, ids=range(13))
    fit = jt.NaiveBayes().fit(corpus)
    table = fit.label_next(50)
    assert list(table) == ["document", "score", "label", "probability", "tokens", "text"]
    assert list(table["text"][:2]) == ["cat dog cow", "red blue green"]
    assert sorted(map(int, table["document"])) == [2, 3, *range(5, 13)]
    assert table["score"].is_monotonic_decreasing
    pd.testing.assert_frame_equal(fit.label_next(3), table[:3])


@pytest.mark.parametrize(
    "model", [USE, jt.NaiveBayes(rule="maximum_likelihood"), jt.NaiveBayes(1e-9, unlabelled="use")]
)
@pytest.mark.parametrize(
    "labels", [["a", None, None, None], ["a", "b", None, None], [["a", "b"], None, "c", "c"]]
)
def test_the_fewest_labels_and_empty_documents_work(model, labels):
    fit = model.fit(jt.Corpus.from_texts(["cat dog", "dog " * 99, "", "cow"], labels=labels))
    assert np.isfinite(fit.label_next()[["score", "probability"]]).all(axis=None)
    np.testing.assert_allclose(fit.predict_proba("")[0], fit.class_prior)


def test_without_missing_labels_nothing_is_sampled():
    corpus = jt.Corpus.from_texts(["cat", "dog"], labels=["a", "b"])
    np.testing.assert_array_equal(USE.fit(corpus).counts, jt.NaiveBayes().fit(corpus).counts)
    assert USE.fit(corpus).missing_labels().empty
    with pytest.raises(ValueError, match="label None"):
        USE.fit(corpus).label_next()
    with pytest.raises(ValueError, match="two documents of some class"):
        USE.fit(corpus).cross_validation()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"unlabelled": True}, "unlabelled must be one of"),
        ({"subclasses": 0}, "subclasses"),
        ({"calibrate": "no"}, "True or False"),
        ({"unlabelled": "use", "rule": "maximum_likelihood"}, "probabilities of zero"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        jt.NaiveBayes(**settings)
