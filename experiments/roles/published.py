"""The figures of Chambers (2013), sections 3.8 and 3.9."""

# Tables 3.15 to 3.20, by grouping: macro-F1, micro-F1, and the best accuracy. The last accuracy
# of Sent-LDA-W is left out, as that row of Table 3.19 repeats Table 3.18's.
BY_GROUPING = {
    "Sent-LDA-S": {
        "global": (0.27, 0.54, 0.27),
        "section": (0.27, 0.54, 0.33),
        "position": (0.27, 0.55, 0.27),
        "sentence": (0.30, 0.53, 0.47),
        "section-position": (0.27, 0.54, 0.28),
    },
    "Sent-LDA-W": {
        "global": (0.27, 0.49, 0.41),
        "section": (0.27, 0.50, 0.40),
        "position": (0.29, 0.55, 0.41),
        "sentence": (0.28, 0.53, 0.60),
        "section-position": (0.32, 0.57, None),
    },
    "MC-LDA": {
        "global": (0.32, 0.55, 0.61),
        "section": (0.27, 0.52, 0.56),
        "position": (0.31, 0.58, 0.61),
        "sentence": (0.33, 0.57, 0.61),
        "section-position": (0.32, 0.60, 0.62),
    },
}

# Tables 3.21 and 3.22: macro-F1, micro-F1 and accuracy.
BEST = {
    "Sent-LDA-S": (0.30, 0.53, 0.47),
    "Sent-LDA-W": (0.32, 0.57, 0.60),
    "MC-LDA": (0.33, 0.57, 0.62),
    "DMR": (0.20, 0.46, 0.02),
    "TransSVM": (0.22, 0.48, 0.17),
    "SVM": (0.23, 0.50, 0.04),
    "NB-unif": (0.21, 0.46, 0.49),
    "NB-inform": (0.22, 0.47, 0.53),
}

# Tables 3.11 to 3.13: the ten likeliest words of each label.
TOP_WORDS = {
    "Sent-LDA-S": {
        "AIM": "NUMBER than when CITATION they more participants was were one",
        "OWN": "CITATION this we not more decision NUMBER their people they",
        "CONT": "SYMBOL we CITATION this algorithm learning data problem our section",
        "BASE": "SYMBOL percent we if this any set probability class stochastic",
        "MISC": "CITATION we this model protein been data between at our",
    },
    "Sent-LDA-W": {
        "AIM": "we NUMBER this use different between algorithm two not at",
        "OWN": "we our section results show also this finally experiment method",
        "CONT": "CITATION SYMBOL this been will not example one if each",
        "BASE": "many been proteins learning systems problem applications decision disease often",
        "MISC": "data when models their information its methods but time function",
    },
    "MC-LDA": {
        "AIM": "this two also models data use but how time model",
        "OWN": "we our results model this show between provide used different",
        "CONT": "not other may however only each all than while under",
        "BASE": "both first using more similar based here general result predictions",
        "MISC": "CITATION one been this at their between many some they",
    },
}
