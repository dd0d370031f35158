"""How well keyword topics find six categories of Reuters-21578."""

# Fixed before any fit was run.
KEYWORDS = {
    "earn": ["profit", "loss", "dividend", "earnings", "net"],
    "acq": ["acquisition", "merger", "acquire", "takeover", "stake"],
    "crude": ["oil", "crude", "barrel", "opec", "petroleum"],
    "grain": ["grain", "wheat", "corn", "barley", "harvest"],
    "trade": ["trade", "tariffs", "deficit", "exports", "imports"],
    "ship": ["ship", "port", "cargo", "vessel", "shipping"],
}
