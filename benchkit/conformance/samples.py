"""The input tokens and sentences of the conformance check. The plain sentences and their tags are model-written."""

Sentence = tuple[tuple[str, str], ...]
"""Pairs of a word and its tag."""

EDGE_CASE_TOKENS = (
    # White space, including characters that only some libraries treat as white space
    *("New York", "10 000 000", "10\xa0000", "a\tb", "a\nb", "a\rb", "a\x85b", "a\u2028b", "\xa0", "\u3000"),
    # Invisible characters, and characters outside 8-bit encodings
    *(
        "\u200b",
        "\ufeff",
        "\xad",
        "Haus\xadtür",
        "\x1a",
        "\u0301",
        "😀",
        "👩\u200d👩\u200d👧",
        "❤\ufe0f",
        "東京",
        "שלום",
    ),
    # Tokens whose length changes under lower-casing or Unicode normalisation
    *("İstanbul", "STRAẞE", "ﬁn", "…", "½"),
    # Reserved characters and markup in the input formats of tools
    *("#", "#tag", "%%", "_", "/", "und/oder", "a_b", "|", "a|b", "\\", "\\n", '"', "'", "(", ")", "-LRB-", "*", "$"),
    *("<", "<s>", "</s>", "<utt>", "<b>", "<unknown>", "&", "&amp;", "[SEP]", "[UNK]", "-DOCSTART-", "--help", "%s"),
    # Tokens that a tool may retokenise or parse as a value
    *("z.B.", "don't", "zum", "Ende.Anfang", "?!?", ":-)", "1-2", "3.5", "0", "None", "https://example.org/a?b=c#d"),
    "x" * 2000,
)

_PLAIN_TEXTS = {
    "de": (
        "Die/ART alte/ADJA Frau/NN kauft/VVFIN 3/CARD Bücher/NN ,/$, weil/KOUS sie/PPER gern/ADV liest/VVFIN ,/$, "
        "und/KON der/ART Mann/NN wartet/VVFIN mit/APPR dem/ART Hund/NN vor/APPR der/ART Tür/NN ,/$, aber/KON er/PPER "
        "ist/VAFIN nicht/PTKNEG müde/ADJD ./$.",
        "Ein/ART kleines/ADJA Kind/NN hat/VAFIN in/APPR Berlin/NE 12/CARD Äpfel/NN gegessen/VVPP ,/$, und/KON wir/PPER "
        "wissen/VVFIN nicht/PTKNEG ,/$, ob/KOUS die/ART Mutter/NN es/PPER mit/APPR der/ART Bahn/NN oder/KON dem/ART "
        "Auto/NN nach/APPR Hause/NN bringt/VVFIN ./$.",
        "Er/PPER sagt/VVFIN ,/$, dass/KOUS die/ART Stadt/NN sehr/ADV schön/ADJD ist/VAFIN ./$.",
        "Der/ART Hund/NN und/KON die/ART Katze/NN schlafen/VVFIN in/APPR dem/ART Garten/NN ./$.",
        "Wir/PPER haben/VAFIN die/ART Frau/NN nicht/PTKNEG gesehen/VVPP ,/$, aber/KON sie/PPER ist/VAFIN hier/ADV ./$.",
    ),
    "en": (
        "The/DT old/JJ woman/NN buys/VBZ 3/CD books/NNS ,/, because/IN she/PRP often/RB reads/VBZ ,/, and/CC the/DT "
        "man/NN waits/VBZ with/IN a/DT dog/NN at/IN the/DT door/NN ,/, but/CC he/PRP is/VBZ not/RB tired/JJ ./.",
        "A/DT small/JJ child/NN has/VBZ eaten/VBN 12/CD apples/NNS in/IN London/NNP ,/, and/CC we/PRP do/VBP not/RB "
        "know/VB ,/, if/IN the/DT mother/NN takes/VBZ it/PRP home/RB in/IN the/DT train/NN or/CC a/DT car/NN ./.",
        "He/PRP says/VBZ that/IN the/DT town/NN is/VBZ very/RB old/JJ ,/, too/RB ./.",
        "The/DT dog/NN and/CC the/DT cat/NN sleep/VBP in/IN a/DT big/JJ garden/NN ./.",
        "We/PRP have/VBP not/RB seen/VBN the/DT woman/NN ,/, but/CC she/PRP is/VBZ here/RB ./.",
    ),
}
SAMPLE_TAGSETS = {"de": "stts", "en": "penn"}
SLOT_INDEX = 2
"""The index of the noun that an edge-case token replaces in the first two plain sentences, the templates."""


def parse_plain_sentences(language: str) -> list[Sentence]:
    """Return the plain sentences of ``language``.

    The first two are long, so that a shift is detectable, and of equal length, so that a swap passes the length
    checks.
    """
    pairs = ([word.rpartition("/") for word in sentence.split()] for sentence in _PLAIN_TEXTS[language])
    return [tuple((word, tag) for word, _, tag in sentence) for sentence in pairs]


def substitute_token(template: Sentence, token: str) -> Sentence:
    """Return ``template`` with ``token`` as the word at ``SLOT_INDEX``."""
    return (*template[:SLOT_INDEX], (token, template[SLOT_INDEX][1]), *template[SLOT_INDEX + 1 :])


def build_control_sentences(plain_sentences: list[Sentence]) -> list[Sentence]:
    """Return the two template sentences with their nouns at ``SLOT_INDEX`` exchanged."""
    first, second = plain_sentences[:2]
    return [substitute_token(first, second[SLOT_INDEX][0]), substitute_token(second, first[SLOT_INDEX][0])]


def extract_forms(sentences: list[Sentence]) -> list[list[str]]:
    return [[word for word, _ in sentence] for sentence in sentences]


def extract_tags(sentences: list[Sentence]) -> list[list[str]]:
    return [[tag for _, tag in sentence] for sentence in sentences]
