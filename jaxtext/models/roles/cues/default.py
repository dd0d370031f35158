"""English cues to the roles of sentences in research articles.

The lists are model-written, from general knowledge of such prose. Each has words, then phrases.
"""


def _cues(words: str, phrases: str) -> tuple[str, ...]:
    listed = (" ".join(phrase.split()) for phrase in phrases.split(","))
    return (*words.split(), *filter(None, listed))


ROLES = ("AIM", "OWN", "CONT", "BASE", "MISC")

DEFAULT_CUES = {
    "AIM": _cues(
        """aim aims aimed goal purpose objective paper article study here propose proposes present
        presents introduce introduces investigate investigates investigated examine examines
        examined explore explores address addresses whether sought novel we""",
        """this paper, this article, this study, this work, this research, this note, this report,
        this letter, in this paper, in this study, in this work, in this article, present study,
        present paper, present work, present research, present article, current study,
        current paper, current research, current work, here we, we propose, we present,
        we introduce, we investigate, we investigated, we examine, we examined, we study,
        we studied, we explore, we address, we develop, we describe, we report, we aim, we aimed,
        we sought, we set out, our aim, our goal, our purpose, our objective, aim of, goal of this,
        purpose of, objective of this, a new, a novel, to investigate, to examine, to determine""",
    ),
    "OWN": _cues(
        """we our us i my section sections results findings finally then show shows showed find
        found demonstrate prove derive obtain conclude discuss discussed describes suggest indicate
        reveal revealed predict hypothesize experiment experiments simulations analysis
        participants proposed implications organized""",
        """we show, we find, we found, we also, we then, we use, we used, we prove, we derive,
        we demonstrate, we discuss, we conclude, we will, we first, finally we, our results,
        our findings, our analysis, our approach, our method, our model, our algorithm, our data,
        results show, results suggest, results indicate, these results, these findings, in section,
        section NUMBER, study NUMBER, experiment NUMBER, as follows, rest of the paper,
        remainder of, the proposed, are discussed""",
    ),
    "CONT": _cues(
        """however but although though yet despite unfortunately nevertheless unlike whereas not
        cannot neither lack lacks lacking limited limitation limitations drawback drawbacks
        shortcoming shortcomings weakness disadvantage fail fails failed suffer suffers ignore
        ignores ignored neglect neglected overlooked restricted restrictive unrealistic inadequate
        insufficient unclear poorly impractical intractable costly expensive difficult few little
        only existing outperforms contradicts""",
        """in contrast, contrary to, as opposed to, do not, does not, did not, has not, have not,
        not been, no study, few studies, little is known, little attention, remains unclear,
        poorly understood, limited to, restricted to, fail to, fails to, suffer from, suffers from,
        these methods, these approaches, these studies, these models, such methods, such models,
        existing methods, existing approaches, previous approaches, previous methods, most studies,
        better than, differs from, so far, to date, to our knowledge""",
    ),
    "BASE": _cues(
        """extend extends extended extending extension build builds building adapt adapted adopt
        adopted borrow borrowed inspired following follow replicate replicates generalizes modified
        previously earlier originally""",
        """we extend, we extended, we build, we follow, we adopt, we adapt, we borrow, we replicate,
        builds on, build on, building on, builds upon, build upon, based on the, is based on,
        inspired by, extension of, our previous, our earlier, our recent, we previously,
        we have previously, we recently, proposed by, introduced by, developed by, introduced in,
        developed in, described in, in line with, consistent with, similar to, following CITATION,
        as in CITATION, of CITATION, by CITATION, in CITATION""",
    ),
    "MISC": (),
}

# Roles of other schemes, such as those of structured abstracts.
FURTHER_CUES = {
    "BACKGROUND": _cues(
        """CITATION known often typically usually commonly widely generally recent recently
        important increasingly many traditionally literature researchers""",
        """has been, have been, for example, for instance, such as, is known, well known,
        in recent years, studies have, research has, plays a, role in, et al""",
    ),
    "METHOD": _cues(
        """method procedure using performed conducted measured assessed collected recruited enrolled
        randomized randomised randomly assigned computed trained sampled analysed analyzed""",
        """we use, we used, was used, were used, we performed, we conducted, was performed,
        was measured, were measured, were collected, were assigned, consists of, primary outcome""",
    ),
    "RESULT": _cues(
        """results showed found observed revealed significant significantly increased decreased
        higher lower greater respectively achieves achieved outperforms versus vs""",
        """results show, we found, we find, we observed, there was, there were, compared with,
        compared to, associated with, no significant, did not differ""",
    ),
    "CONCLUSION": _cues(
        """conclude conclusion overall suggest suggests may should could implications future
        further promising warranted""",
        """we conclude, in conclusion, in summary, taken together, these results, these findings,
        our results, our findings, results suggest, findings suggest, future work, further research,
        are needed""",
    ),
    "POPULATION": _cues(
        """enrolled recruited eligible consecutive volunteers participants subjects men women
        children adults infants aged undergoing healthy outpatients cohort excluded""",
        """NUMBER patients, total of, patients with, patients who, were included, were enrolled,
        were studied, year old, years of age, women with, NUMBER healthy, took part""",
    ),
    "INTERVENTION": _cues(
        """received receive receiving administered given placebo mg kg dose doses daily twice oral
        orally intravenous intravenously injection infusion underwent allocated assigned either
        sessions saline""",
        """treated with, were treated, was treated, assigned to, randomized to, randomised to,
        to receive, NUMBER mg, for NUMBER, followed by, usual care, intervention group""",
    ),
    "DESIGN": _cues(
        """randomized randomised prospective retrospective crossover multicenter multicentre
        observational longitudinal double-blind placebo-controlled cross-sectional case-control""",
        """controlled trial, clinical trial, cohort study, double blind, cross sectional,
        case control, case series, prospective study, retrospective study, systematic review""",
    ),
    "LIMITATION": _cues(
        "limitation limitations caveat caveats caution",
        "we could not, we cannot, we did not, may not, rule out, limited by",
    ),
    "FUTURE": _cues(
        "future warranted",
        """future work, future research, future studies, further research, further studies,
        further work, is needed, are needed, we plan, we leave, would be interesting""",
    ),
    "OUTLINE": _cues(
        "section sections appendix",
        "in section, section NUMBER, as follows, rest of the paper, remainder of",
    ),
}

# Other names under which a label gets a role's cues.
SYNONYMS = {
    "AIM": "aimx aims objective objectives goal goals purpose",
    "OWN": "ownx ownwork",
    "CONT": "contrast ctr gap",
    "BASE": "basis bas",
    "MISC": "miscellaneous other oth",
    "BACKGROUND": "bkg",
    "METHOD": "methods",
    "RESULT": "results finding findings",
    "CONCLUSION": "conclusions",
}

ROLE_CUES = DEFAULT_CUES | FURTHER_CUES

# Words by which a role is recognised in another name for it, or in a description.
ROLE_WORDS = {
    "BACKGROUND": "background context motivation introduction known",
    "AIM": "aim aims goal goals objective objectives purpose question hypothesis contribution",
    "METHOD": "method methods methodology approach procedure procedures done did",
    "RESULT": "result results finding findings found outcome outcomes observed observations",
    "CONCLUSION": "conclusion conclusions conclude implication implications interpretation",
    "OWN": "own",
    "CONT": "gap gaps contrast critique criticism criticises criticizes weakness weaknesses niche",
    "BASE": "basis builds extends",
    "POPULATION": "population participants patients subjects",
    "INTERVENTION": "intervention interventions treatment treatments",
    "DESIGN": "design",
    "LIMITATION": "limitation limitations caveat caveats",
    "FUTURE": "future outlook",
    "OUTLINE": "outline roadmap textual",
    "MISC": "else remaining",
}

# Kinds of word, through which an example speaks for sentences that are worded otherwise.
_CONCEPTS = {
    "self": _cues("we our ours us i my here", ""),
    "this work": _cues(
        "",
        """this paper, this article, this study, this work, this research, this note, this report,
        this review, this trial, this letter, present study, present paper, present work,
        present research, present article, present investigation, current study, current paper,
        current research, current work""",
    ),
    "citation": _cues("CITATION al colleagues", ""),
    "earlier": _cues(
        """previous previously earlier prior existing current currently past traditional
        conventional standard classical available published established original originally
        literature""",
        "so far, to date, until now",
    ),
    "work": _cues(
        """methods method approaches approach techniques technique algorithms algorithm models
        model studies study work works research theories theory analyses analysis experiments
        procedures procedure tools framework formalism assays measures estimates simulations
        attempts efforts investigations designs paradigm evidence findings results""",
        "",
    ),
    "those": _cues("these such their they those most none", ""),
    "but": _cues(
        """however but although though yet despite unfortunately nevertheless nonetheless while
        still""",
        "",
    ),
    "not": _cues("not no cannot neither nor never none without only rarely seldom hardly", ""),
    "weakness": _cues(
        """limited limitation limitations limits drawback drawbacks shortcoming shortcomings
        weakness weaknesses disadvantage disadvantages fail fails failed suffer suffers ignore
        ignores ignored ignoring neglect neglects neglected overlook overlooked restricted
        restrictive unrealistic inadequate insufficient impractical infeasible intractable costly
        expensive slow difficult difficulties hard poor poorly problematic unable unreliable
        inaccurate inefficient inconsistent inconclusive incomplete flawed criticized criticised
        questionable unsatisfactory prohibitive prohibitively lack lacks lacking unclear scarce
        little few unexplored obstacle obstacles""",
        "",
    ),
    "unlike": _cues(
        """unlike whereas contrary contrast opposed differs differ outperforms outperform improves
        contradicts contradict instead overcomes""",
        "better than, faster than, rather than, different from, superior to",
    ),
    "builds on": _cues(
        """extend extends extended extending extension build builds building built adapt adapts
        adapted adopt adopts adopted borrow borrows borrowed inspired motivated following follow
        follows replicate replicates replicated replication generalize generalizes generalise
        generalises modified modify refine refined reuse""",
        "based on, similar to, in line with, consistent with, draw on, draws on, as in",
    ),
    "uses": _cues("use uses used using employ employs employed apply applied utilize relies", ""),
    "made by": _cues("proposed introduced developed described presented suggested derived", ""),
    "sets out": _cues(
        """aim aims aimed goal purpose objective sought propose proposes present presents introduce
        introduces investigate investigates investigated examine examines examined explore explores
        explored address addresses develop focus focuses determine evaluate assess whether""",
        "",
    ),
    "finds": _cues(
        """show shows showed shown find found demonstrate demonstrates demonstrated reveal reveals
        revealed observe observed prove indicate indicates suggest suggests""",
        "",
    ),
    "past": _cues("was were had did", ""),
    "may": _cues("may might could should can must would", ""),
    "number": _cues("NUMBER", ""),
}
CONCEPTS = tuple(_CONCEPTS.values())

# Lists whose bearing on the labels, whatever those are, the tagger learns.
GENERAL_LISTS = (*DEFAULT_CUES.values(), *FURTHER_CUES.values(), ("we", "our"), ("CITATION",))

# In abstracts and introductions, from the validity set of Chambers (2013), rounded.
ROLE_SHARES = {"AIM": 0.05, "OWN": 0.28, "CONT": 0.05, "BASE": 0.02, "MISC": 0.6}
