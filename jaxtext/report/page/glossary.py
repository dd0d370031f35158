"""A plain sentence on each of the page's terms, shown where the term is used."""

MEANINGS = {
    "token": "One occurrence of a word that the model counts.",
    "word": "One of the different words among those tokens.",
    "chain": (
        "A repeat run of the whole analysis, from another start. A result is safer if "
        "every run finds it."
    ),
    "sweep": "One pass of a chain through the documents.",
    "relevance": "At 1, words are ranked by how frequent they are here; at 0, by how much more "
    "frequent here than in the whole corpus.",
    "share of tokens": "The part of all the counted words that this topic accounts for.",
    "share of labels": "The part of the training documents' labels that are this class.",
    "share of sentences": "The part of the sampled sentences to which the model gives this role.",
    "share of the kept sum of squares": "Its part of the variation that the components explain.",
    "singular value": "How much of the variation among the documents lies in this direction.",
    "coherence": "Whether the ten top words occur near each other, measured by NPMI (normalised "
    "pointwise mutual information): 0 is as often as by chance, 1 always and -1 never.",
    "exclusivity": "How far the ten top words belong to this topic alone: 1 if no other uses them.",
    "stability": "How much the topic has in common with its match in the repeat runs of "
    "the analysis: 1 if they are identical.",
    "runs that found it": (
        "How many repeat runs of the analysis found nearly the same topic. More is safer."
    ),
    "overlap": "What it shares with the main run's topic of this number: below 0.5 it is "
    "another topic.",
    "core documents": "The fewest documents that hold half of the topic's tokens.",
    "slope": "The change of the topic's share, along the straight line that fits it best.",
    "interval": "From low to high: the values that agree with the data, with 90% confidence. If it "
    "holds 0, there may be no difference at all.",
    "q value": "Among the rows with this q value or less, the share that is expected to be chance. "
    "Unlike an interval, it allows for looking at many topics.",
    "doubt": (
        "Why a result needs care: repeat runs of the analysis lack the topic or disagree, or "
        "none was made. Empty is best."
    ),
    "term": "What is compared. For categories, party[Left] is Left against the one that has no "
    "row, the reference level.",
    "in topic": "The part of the keyword's tokens that its own topic holds.",
    "rank": "The keyword's place among that topic's words.",
    "main topic": "The topic that holds the most of the keyword's tokens.",
    "transition": "The probability that a document at the parent goes on to this child.",
    "probability": "How sure the model is that the edge exists at all.",
    "R-hat": "Compares the chains, and the halves of each: near 1 they agree, and well above 1 "
    "they have not settled on one answer.",
    "ESS": "Effective sample size: how many independent draws the chains are worth, for the middle "
    "(bulk) and the extremes (tail) of a quantity.",
    "sd": "Standard deviation: how far the quantity strays from its mean, from draw to draw.",
    "burn-in": "The first sweeps, which are discarded because they still reflect the start.",
    # The traces.
    "log_joint": "How well the chain's state explains the documents; higher is better.",
    "effective_topics": "How many topics of equal size the tokens' spread amounts to.",
    "effective_labels": "How many roles of equal size the sentences' spread amounts to.",
    "topics_per_mixture": "How many topics a document or author uses, on average.",
    "alpha_sum": "The prior's weight on a mixture: if small, each has few topics.",
    "root_alpha_sum": "The prior's weight on the branches from the root.",
    "beta": "The prior count of a word: if small, topics have few words.",
    "gamma": "The prior's readiness to open new branches.",
    "tau": "How strongly a document's words keep to the end of its path.",
    "nodes": "How many topics are in use.",
    "edges": "How many edges are in use.",
    "path_length": "How many topics a document's path has, on average.",
    "root_share": "The part of the tokens that the root accounts for.",
    "main_count": "How strongly a document's words follow the topic that its embedding suggests.",
    "coefficient_norm": "The overall size of the covariates' coefficients.",
    "repeated_labels": "The part of the sentences that have the role of the one before.",
    "topical_share": "The part of the tokens that belong to a subject instead of a role.",
    "a": "With b, the prior on whether a word belongs to a subject or a role.",
    "b": "With a, the prior on whether a word belongs to a subject or a role.",
    "pairs_in_use": "How many different pairs of an author and a word are in use.",
}
