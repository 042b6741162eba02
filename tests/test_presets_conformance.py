"""Tests that each preset passes ``plugins check`` with a stub that has the program's documented limitations."""

import os
import shutil
import sys

import pytest
from test_programs import write_script

import benchkit
from benchkit.plugin.external.tools import ProgramTool
from benchkit.plugin.registry import find_plugins

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stubs are scripts")

STUB_PRELUDE = """
def tag_word(word):
    return "NN" if word[0].isupper() else OTHER
def read_lines(path=None):
    return (line.rstrip("\\n") for line in (open(path) if path else sys.stdin))
"""
TREETAGGER = """
for w in read_lines():
    labels = tag_word(w) + (" 1.0" if "-prob" in sys.argv else "\\t" + w)
    print(w if w[0] + w[-1] == "<>" else w[:999] + "\\t" + labels)
"""
VERTICAL = (
    "for w in read_lines({}): print(w and w.split()[0] + '\\t' + tag_word(w) + '/1.0' * ('--nbesttags' in sys.argv))"
)
RFTAGGER = "for w in read_lines(): print(w and w + '\\t' + ('N.Reg.Nom.Sg.Fem' if w[0].isupper() else 'ADV'))"
TNT = """
tagset = sorted({line.split()[1] for line in read_lines("model") if line})
for w in read_lines(sys.argv[-1]): print(w if w[:2] in ("", "%%") else w.split()[0] + "\\t\\t" + tagset[w[0].isupper()])
"""
PARZU = """
number = 0
for line in read_lines():
    number = number + 1 if line else 0
    w, t = line.split() or "  "
    print(line and f"{number}\\t{w}\\t{w}\\t{t}\\t{t}\\t_\\t{number - 1}\\t{t.lower()}\\t_\\t_")
"""
CANDC = "for s in list(read_lines())[3:]: print(*(w.partition('|')[0] + '|' + tag_word(w) for w in s.split()))"
CLAWS = """
for w in sys.stdin.read().split():
    print("0000001 010", w, " 01 NULL" if w[0] == "<" else " 03 NN1" if w[0].isupper() else " 03 AV0")
"""
JAVA = """
command = " ".join(sys.argv)
if "DependencyParser" in command:
    text = open(sys.argv[sys.argv.index("-testFile") + 1]).read()
    open(sys.argv[sys.argv.index("-outFile") + 1], "w").write(text.replace("\\tdep", "\\troot"))
for words in map(str.split, sys.stdin):
    if "MaxentTagger" in command:
        print(*(f"{w}_{tag_word(w)}" for w in words), flush=True)
    else:
        rows = [f"{w}\\t{tag_word(w)}\\t{w}" if "word,pos,lemma" in command else w for w in words]
        print(*rows, "", sep="\\n", flush=True)
"""
_COPY, _LEMMAS = "print while <STDIN>;", r"print s/^([^\t]+)\t.*/$&\t$1/r while <STDIN>;"
STUBS_BY_PRESET = {
    "treetagger": {"bin/tree-tagger": TREETAGGER},
    "treetagger-en": {"bin/tree-tagger": TREETAGGER},
    "rftagger": {
        "bin/rft-annotate": RFTAGGER,
        "cmd/filter-german-rft-tags.perl": _COPY,
        "cmd/lemmatize-german-rftagger-output.perl": _LEMMAS,
    },
    "rnntagger": {
        "python3": f"if 'PyRNN' in sys.argv[1]:\n {VERTICAL.format('sys.argv[-1]')}",
        "scripts/reformat.pl": "",
        "scripts/lemma-lookup.pl": f"shift; {_LEMMAS.replace('STDIN', '')}",
    },
    "tnt": {"tnt-para": "open('model', 'w').write(open('train.txt').read())", "tnt": TNT},
    "clevertagger": {"clevertagger": VERTICAL.format("")},
    "parzu": {"parzu": PARZU},
    "candc": {"bin/pos": CANDC},
    "claws": {"claws": CLAWS},
    "stanford": {"java": JAVA},
    "corenlp": {"java": JAVA},
}


def test_each_preset_has_stub_or_real_program():
    presets = {name for name, tool in find_plugins().tools.items() if issubclass(tool, ProgramTool)}
    assert presets - STUBS_BY_PRESET.keys() == {"hunpos", "mbt", "opennlp"}


@pytest.mark.parametrize("name", STUBS_BY_PRESET)
def test_preset_passes_conformance_check(name, tmp_path, monkeypatch):
    tool = benchkit.find_tool(name)
    for file, source in STUBS_BY_PRESET[name].items():
        write_script(tmp_path / file, f"OTHER = {'RB' if tool.language == 'en' else 'ADV'!r}{STUB_PRELUDE}{source}")
        if file.endswith(("perl", "pl")):
            (tmp_path / file).write_text(source)
            shutil.which("perl") or pytest.skip("needs perl on PATH")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    options = {"home": tmp_path, "script": tmp_path / "claws"}
    assert benchkit.check_plugin(name, {key: options[key] for key in options.keys() & tool.Options.model_fields}) == []
