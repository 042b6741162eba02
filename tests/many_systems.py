"""A run of many systems whose names, tags and words contain markup and other special characters."""

import random
from dataclasses import replace

import benchkit
from benchkit.schema.tables import build_typed_table

SPECIAL_TAGS = [
    *("|", "$(", "$.", "<script>", "</script>", "*grins*", "=)", "\\", "``", "''", "-LRB-", "@x", "a|b", "\\|"),
    *("[x](y)", "NA", "<!--", "&amp;", "#%_^~{}", '"', ":smile:"),
]
SYSTEM_NAMES = [
    "<b>=me|_you_",
    "</script><script>alert(1)",
    "$x$",
    "*grins*",
    "😀 tagger",
    "标注器",
    "W" * 70,
    "Hmm",
    "hmm",
]
REGISTERS = ["chat", "$(|<i>", "新聞", "a-register-with-quite-a-long-name"]


def _write_conllu(path, sentences):
    path.write_text(
        "".join(
            f"# register = {register}\n"
            + "".join(
                f"{word_id}\t{word}\t_\t_\t{tag}\t_\t_\t_\t_\t_\n" for word_id, (word, tag) in enumerate(words, 1)
            )
            + "\n"
            for register, words in sentences
        ),
        encoding="utf-8",
    )
    return path


def score_many_systems(directory, system_count, sentence_count=100, **options):
    """Score ``system_count`` systems, of which system n has an error rate of about (5 + n)%.

    Each word is its gold tag with the prefix 'wort'. The last register has only three sentences.
    """
    rng = random.Random(0)
    tags = [rng.choices(SPECIAL_TAGS, k=10) for _ in range(sentence_count)]
    registers = [REGISTERS[-1 if index < 3 else index % 3] for index in range(sentence_count)]

    def write_tags(name, error_rate):
        sentences = [
            [
                (
                    f"wort{tag}",
                    SPECIAL_TAGS[SPECIAL_TAGS.index(tag) - rng.choice((1, 1, 2)) * (rng.random() < error_rate)],
                )
                for tag in sentence_tags
            ]
            for sentence_tags in tags
        ]
        return _write_conllu(directory / f"{name}.conllu", zip(registers, sentences, strict=True))

    names = [*SYSTEM_NAMES, *(f"system-{index}" for index in range(system_count))][:system_count]
    prediction_paths = {name: write_tags(index, 0.05 + index / 100) for index, name in enumerate(names)}
    train = _write_conllu(
        directory / "train.conllu",
        [("x", [(f"wort{gold_tag}", tag) for gold_tag in SPECIAL_TAGS[:9] for tag in {gold_tag, "|", "$("}])],
    )
    return benchkit.score(write_tags("gold", 0), prediction_paths, train=train, **options)


def replace_timing(run, seconds, **columns):
    """Return ``run`` with the CPU ``seconds`` per thousand tokens by system. ``columns`` override the defaults."""
    shared_columns = {"gold": run.gold().name, "step": "tag", "trial": 1, "peak_rss_mb": 100.0}
    shared_columns |= {"is_comparable": True, "is_cached": False, "is_waiting": False, **columns}
    rows = [shared_columns | {"system": system, "cpu_s_per_1k": value} for system, value in seconds.items()]
    return replace(run, timing=build_typed_table("timing", rows))


def replace_records(run, systems=None, **gold):
    """Return ``run`` with the ``gold`` record fields replaced, and those in ``systems`` by system name."""
    system_records = [system.model_copy(update=(systems or {}).get(system.name, {})) for system in run.gold().systems]
    record = run.gold().model_copy(update={"systems": system_records, **gold})
    return replace(run, record=run.record.model_copy(update={"gold": [record]}))
