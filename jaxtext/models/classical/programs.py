"""The NumPyro programs of Naive Bayes."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from jaxtext.corpus.corpus import Corpus
from jaxtext.models.classical.missing_labels import label_rows, subclass_bounds
from jaxtext.models.classical.training import class_members
from jaxtext.models.core.generation import Program, sample_rows, sample_words
from jaxtext.samplers.classical.cpu_labels import ALPHA, UNKNOWN


def of_labelled(corpus: Corpus, beta: float) -> Program:
    classes, members = class_members(corpus)
    labels, documents = members.nonzero()
    labelled = corpus[documents]
    frequencies = np.bincount(labels) / len(labels)

    def program(observed: bool = True) -> None:
        prior = jnp.full((len(classes), corpus.num_words), beta)
        class_word = sample_rows("class_word", "classes", prior)
        with numpyro.plate("documents", len(labels)):
            numpyro.sample("labels", dist.Categorical(frequencies), obs=labels)
        sample_words(class_word[labels[labelled.docs]], labelled, observed)
        # The Bayesian rule shows in the chance of a word twice running.
        numpyro.deterministic("repeated_word", class_word**2)

    return program


def of_all(corpus: Corpus, beta: float, subclasses: int) -> Program:
    """With the subclasses, and so the missing labels, summed out."""
    classes, members = class_members(corpus)
    documents, labels = label_rows(members)
    owners = np.arange(len(classes)).repeat(np.diff(subclass_bounds(members, subclasses)))
    rows, size = corpus[documents], len(owners)
    allowed = (labels[:, None] == owners) | (labels[:, None] == UNKNOWN)

    def program(observed: bool = True) -> None:
        share = numpyro.sample("subclass_share", dist.Dirichlet(jnp.full(size, ALPHA)))
        phi = sample_rows("subclass_word", "subclasses", jnp.full((size, corpus.num_words), beta))
        # These do not depend on how a class's subclasses are numbered.
        joint = np.eye(len(classes))[owners].T @ (share[:, None] * phi)
        numpyro.deterministic("class_and_word", joint)
        class_share = numpyro.deterministic("class_share", joint.sum(1))
        with numpyro.plate("labelled", members.nnz):
            numpyro.sample("labels", dist.Categorical(class_share), obs=labels[: members.nnz])
        prior = jnp.where(allowed, jnp.log(share), -jnp.inf)
        if observed:
            # By the chain rule, each word follows those before it in its document.
            logs = jnp.log(phi.T[rows.words])
            earlier = logs.cumsum(0) - logs
            earlier -= earlier[rows.offsets[rows.docs]]
            sample_words(jax.nn.softmax(prior[rows.docs] + earlier) @ phi, rows, observed)
        else:
            with numpyro.plate("documents", len(rows)):
                chosen = numpyro.sample("subclass", dist.Categorical(logits=prior))
            sample_words(phi[chosen[rows.docs]], rows, observed)

    return program
