"""A synthetic German treebank, and tiny UDPipe and Stanza models trained on it."""

import json
import re
from itertools import product

from samples import write_conllu_text

_NAMES = ("Anna", "Paul", "Lena", "Otto")
_VERBS = (("geht", "gehen"), ("läuft", "laufen"), ("kommt", "kommen"))
_NOUNS = ("Haus", "Garten", "Bahnhof")
_PATTERNS = (
    """# text = {name} {verb} zum {noun}.
    1 {name} {name} PROPN NE Case=Nom 2 nsubj
    2 {verb} {lemma} VERB VVFIN Number=Sing 0 root
    3-4 zum
    3 zu zu ADP APPR _ 5 case
    4 dem der DET ART Case=Dat 5 det
    5 {noun} {noun} NOUN NN Case=Dat 2 obl _ SpaceAfter=No
    6 . . PUNCT $. _ 2 punct
    """,
    """# text = Heute {verb} {name}!
    1 Heute heute ADV ADV _ 2 advmod
    2 {verb} {lemma} VERB VVFIN Number=Sing 0 root
    3 {name} {name} PROPN NE Case=Nom 2 nsubj _ SpaceAfter=No
    4 ! ! PUNCT $. _ 2 punct
    """,
    # Only the tag of "Weg" determines its lemma and its dependency relation.
    """# text = {name} {verb} Weg.
    1 {name} {name} PROPN NE Case=Nom 2 nsubj
    2 {verb} {lemma} VERB VVFIN Number=Sing 0 root
    3 Weg Weg NOUN NN _ 2 obj _ SpaceAfter=No
    4 . . PUNCT $. _ 2 punct
    """,
    """# text = {name} {verb} Weg.
    1 {name} {name} PROPN NE Case=Nom 2 nsubj
    2 {verb} {lemma} VERB VVFIN Number=Sing 0 root
    3 Weg weg ADV ADV _ 2 advmod _ SpaceAfter=No
    4 . . PUNCT $. _ 2 punct
    """,
)


def write_treebank(path):
    cases = product(_NAMES, _VERBS, _NOUNS, _PATTERNS)
    blocks = [
        pattern.format(name=name, verb=verb, lemma=lemma, noun=noun) for name, (verb, lemma), noun, pattern in cases
    ]
    return write_conllu_text(path, "\n".join(blocks))


def train_udpipe_model(
    gold, path, tokenizer="epochs=1;dimension=16;batch_size=2", parser="iterations=5;hidden_layer=20"
):
    from ufal import udpipe

    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(gold.read_text(encoding="utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    parser += ";use_gold_tags=1" * (parser != "none")
    settings = (tokenizer, "iterations=2", parser)
    path.write_bytes(udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *settings))
    return path


def train_stanza_models(gold, directory):
    """Train Stanza models on ``gold`` into ``directory``, in the layout of ``stanza.download``."""
    from stanza.models import lemmatizer, mwt_expander, parser, tagger, tokenizer

    import benchkit

    def train_processor(module, processor, arguments, *paths):
        save_arguments = ["--save_dir", str(directory / "de" / processor), "--save_name", "tiny.pt"]
        module.main([*arguments.split(), *map(str, paths), *save_arguments, "--shorthand", "de_tiny", "--cpu"])

    text = " ".join(benchkit.read_corpus(gold).metadata("text").to_pylist())
    boundary_labels = [
        "2" if character in ".!" else "1" if character != " " and next_character in " .!" else "0"
        for character, next_character in zip(text, text[1:] + " ", strict=True)
    ]
    for match in re.finditer("zum", text):
        boundary_labels[match.end() - 1] = "3"  # the end of a multiword token
    text_path, label_path, mwt_path = (directory / name for name in ("raw.txt", "labels.txt", "mwt.json"))
    for path, content in ((text_path, text), (label_path, "".join(boundary_labels)), (mwt_path, "[]")):
        path.write_text(content, encoding="utf-8")
    files = [
        "--txt_file",
        text_path,
        "--label_file",
        label_path,
        "--dev_txt_file",
        text_path,
        "--dev_label_file",
        label_path,
    ]
    files += ["--mwt_json_file", mwt_path, "--dev_conll_gold", gold, "--conll_file", directory / "out.conllu"]
    hyperparameters = "--lang de --steps 60 --eval_steps 60 --hidden_dim 16 --emb_dim 8 --batch_size 8 --max_seqlen 60"
    train_processor(tokenizer, "tokenize", f"{hyperparameters} --lr0 0.03 --dropout 0 --unit_dropout 0", *files)

    files = ["--train_file", gold, "--eval_file", gold]
    hyperparameters = (
        "--lang de --no_pretrain --no_char --hidden_dim 16 --deep_biaff_hidden_dim 16 --word_emb_dim 16 "
        "--tag_emb_dim 16 --num_layers 1 --max_steps 60 --eval_interval 60 --lr 0.03 --dropout 0 --word_dropout 0 "
        "--word_cutoff 1 --optim adam --no_second_optim --augment_nopunct 0"
    )
    train_processor(tagger, "pos", f"{hyperparameters} --composite_deep_biaff_hidden_dim 8 --batch_size 16", *files)
    train_processor(
        parser, "depparse", f"{hyperparameters} --deep_biaff_output_dim 16 --batch_size 80 --no_checkpoint", *files
    )
    train_processor(lemmatizer, "lemma", "--hidden_dim 8 --emb_dim 8 --pos_dim 8 --num_epoch 1", *files)

    mwt_files = [*files, "--gold_file", gold, "--output_file", directory / "out.conllu"]
    train_processor(mwt_expander, "mwt", "--lang de --dict_only", *mwt_files)

    processors = ("tokenize", "mwt", "pos", "lemma", "depparse")
    german = {processor: {"tiny": {}} for processor in processors} | {
        "packages": {"default": dict.fromkeys(processors, "tiny")}
    }
    (directory / "resources.json").write_text(json.dumps({"de": german, "german": {"alias": "de"}}), encoding="utf-8")
    return directory
