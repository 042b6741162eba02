import json

import benchkit


class PairsFormat(benchkit.CorpusFormat):
    name, title, suffixes = "pairs", "JSON lines of word-tag pairs", (".pairs",)

    def detect(self, file):
        return file.head.startswith('[["')

    def read(self, file):
        sentences = map(json.loads, file.read_text().strip().split("\n"))
        return file.build_corpus([{"form": form, "xpos": tag} for form, tag in pairs] for pairs in sentences)

    def write(self, corpus):
        for forms, tags in zip(corpus.by_sentence("form"), corpus.by_sentence("xpos"), strict=True):
            yield json.dumps(list(zip(forms, tags, strict=True))).encode() + b"\n"


@benchkit.hookimpl
def register_corpus_formats(register):
    register(PairsFormat())
