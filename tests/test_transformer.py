"""Tests of transformer on a tiny encoder with random weights: windows, ready models and runs."""

import json
import shutil
from itertools import chain
from unittest import mock

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from samples import (
    GERMAN,
    OTHER_GERMAN,
    get_score_counts,
    parse_tagged_sentences,
    run_cli,
    train_and_load_tagger,
    write_vertical,
)

import benchkit
from benchkit_plugins.taggers.networks.windows import split_into_windows
from benchkit_plugins.taggers.transformer import Transformer, training
from benchkit_plugins.taggers.transformer.int8_linear import Int8Linear
from benchkit_plugins.taggers.transformer.labels import convert_piece_labels
from benchkit_plugins.taggers.transformer.pieces import PieceWindows
from benchkit_plugins.taggers.transformer.quantisation import supports_int8

FAST_OPTIONS = {"learning_rate": 0.01, "epochs": 80, "training_threads": 1}


@given(
    st.integers(4, 30).flatmap(
        lambda max_length: st.tuples(st.just(max_length), st.lists(st.lists(st.integers(1, max_length // 4))))
    )
)
def test_windows_fit_and_tag_each_word_once_with_context(example):
    max_length, sentences = example
    word_offsets, ends = np.cumsum([0, *chain(*sentences)]), np.cumsum([0, *map(len, sentences)])
    windows = list(split_into_windows(list(map(len, sentences)), word_offsets, max_length))
    assert [word for window in windows for word in range(window.first, window.last)] == list(range(ends[-1]))
    for start, first, last, end in windows:
        assert start <= first < last <= end
        assert word_offsets[end] - word_offsets[start] <= max_length
        assert not ((start < ends) & (ends < end)).any()
        assert first in ends or start < first


@pytest.fixture(scope="module")
def ready_model(encoder, tmp_path_factory):
    return (
        train_and_load_tagger(
            Transformer,
            tmp_path_factory.mktemp("ready"),
            *parse_tagged_sentences(*GERMAN),
            encoder=encoder,
            **FAST_OPTIONS,
        ).folder
        / "network"
    )


def test_ready_model_matches_transformers_output(ready_model):
    tokenizer = transformers.AutoTokenizer.from_pretrained(ready_model)
    network = transformers.AutoModelForTokenClassification.from_pretrained(ready_model).eval()
    sentences = parse_tagged_sentences(*OTHER_GERMAN)[0]
    with benchkit.load_tagger("transformer", options={"ready": ready_model}) as tagger:
        assert tagger.tagset.startswith("stts")
        for words, nbest in zip(sentences, tagger.tag_nbest(sentences, 1), strict=True):
            pieces = tokenizer(words, is_split_into_words=True, return_tensors="pt")
            best = (
                network(**pieces)
                .logits[0, [pieces.word_ids().index(index) for index in range(len(words))]]
                .softmax(1)
                .max(1)
            )
            pairs = zip(best.indices.tolist(), best.values.tolist(), strict=True)
            assert nbest == [
                [(network.config.id2label[tag], pytest.approx(probability, abs=1e-4))] for tag, probability in pairs
            ]


def test_a_ready_model_is_pretrained_in_a_run_and_mapped_from_its_own_tagset(encoder, tmp_path):
    universal = ["Die/DET Katze/NOUN schläft/VERB im/ADP Garten/NOUN ./PUNCT"]
    model = (
        train_and_load_tagger(
            Transformer, tmp_path, *parse_tagged_sentences(*universal), encoder=encoder, **FAST_OPTIONS
        ).folder
        / "network"
    )
    gold = write_vertical(tmp_path / "gold.tsv", GERMAN[:1])
    run = benchkit.run("transformer", gold, options={"transformer": {"ready": model}}, trials=1)
    [system] = run.gold().systems
    assert get_score_counts(run, variant="shared") == (6, 6)
    assert (system.group, system.tagsets, set(run.timing["step"])) == ("main", {"upos": "upos"}, {"load", "tag"})
    assert system.is_pretrained
    assert system.trained_on


def test_train_and_tag_from_the_command_line_without_the_encoder(encoder, tmp_path):
    shutil.copytree(encoder, tmp_path / "encoder")
    options = [
        word
        for name, value in {"encoder": "encoder", **FAST_OPTIONS}.items()
        for word in ("--option", f"{name}={value}")
    ]
    data = write_vertical(tmp_path / "data.tsv", GERMAN)
    result = run_cli("train", "transformer", "--train", data, "--out", "model", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    shutil.rmtree(tmp_path / "encoder")
    with benchkit.load_tagger(tmp_path / "model") as tagger:
        assert tagger.tag(parse_tagged_sentences(*GERMAN)[0][:1]) == parse_tagged_sentences(*GERMAN)[1][:1]


def test_fine_tuning_accepts_missing_model_type_and_different_labels(ready_model, tmp_path):
    config = shutil.copytree(ready_model, tmp_path / "old") / "config.json"
    config.write_text(json.dumps({k: v for k, v in json.loads(config.read_text()).items() if k != "model_type"}))
    words, tags = parse_tagged_sentences("a/X b/Y")
    assert (
        train_and_load_tagger(Transformer, tmp_path / "new", words, tags, encoder=config.parent, **FAST_OPTIONS).tag(
            words
        )
        == tags
    )


def convert_to_pickle(directory):
    torch.save(transformers.AutoModel.from_pretrained(directory).state_dict(), directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()


@pytest.mark.parametrize(
    ("corrupt_model", "message"),
    [
        (lambda directory: None, "no weights for classifier.bias. To fine-tune it"),
        (convert_to_pickle, "weights in safetensors"),
        (lambda directory: (directory / "config.json").unlink(), "cannot be loaded"),
        (lambda directory: (directory / "model.safetensors").write_bytes(b"short"), "cannot be loaded"),
    ],
    ids=["an encoder", "a pickle", "no config", "truncated"],
)
def test_invalid_ready_model_is_rejected(encoder, tmp_path, corrupt_model, message):
    corrupt_model(shutil.copytree(encoder, tmp_path / "model"))
    with pytest.raises(benchkit.BenchkitError, match=message):
        benchkit.load_tagger("transformer", options={"ready": tmp_path / "model"})


def test_a_model_without_its_tokenizer_is_rejected(ready_model, tmp_path):
    shutil.copytree(ready_model, tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(benchkit.BenchkitError, match="tokenizer"):
        benchkit.load_tagger("transformer", options={"ready": tmp_path / "model"})


def test_conflicting_options_are_rejected(ready_model, tmp_path):
    for options, message in (
        ({"ready": ready_model, "encoder": ready_model}, "encoder is for fine-tuning"),
        ({"tagset": "stts"}, "requires the option ready"),
    ):
        with pytest.raises(benchkit.BenchkitError, match=message):
            benchkit.run("transformer", options={"transformer": options})
    with pytest.raises(benchkit.BenchkitError, match="needs no training"):
        benchkit.train("transformer", "starter", out=tmp_path / "model", options={"ready": ready_model})


def test_piece_labels_of_a_ready_model_count_as_their_tag(encoder, tmp_path):
    probabilities = {"VERB": 0.3, "B-NOUN": 0.25, "I-NOUN": 0.05, "NOUN|Case=Nom": 0.2, "ADP+DET": 0.1, "B-PUNCT": 0.1}
    network = transformers.AutoModelForTokenClassification.from_pretrained(
        encoder, id2label=dict(enumerate(probabilities))
    )
    network.classifier.weight.data.zero_()
    network.classifier.bias.data = torch.tensor(list(probabilities.values())).log()
    network.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path)
    with benchkit.load_tagger("transformer", options={"ready": tmp_path}) as tagger:
        assert tagger.tagset == "upos"
        assert tagger.tag_nbest([["Haus"]], 2) == [[[("NOUN", pytest.approx(0.5)), ("VERB", pytest.approx(0.3))]]]


@pytest.mark.parametrize("labels", [["O", "B-PER", "I-PER", "B-LOC"], ["O", "B-NP", "I-NP", "B-VP", "B-PP", "B-PRT"]])
def test_span_labels_are_not_converted(labels):
    assert convert_piece_labels(labels) == labels


@pytest.mark.parametrize("tokenizer_name", ["BertweetTokenizer", "PhobertTokenizer", "BertJapaneseTokenizer"])
def test_python_tokenizers_give_the_same_pieces_as_a_direct_call(tokenizer_name, tmp_path):
    vocabulary, merges = tmp_path / "vocab.txt", tmp_path / "bpe.codes"
    if tokenizer_name == "BertJapaneseTokenizer":
        vocabulary.write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nb\nc\n##c\n")
        tokenizer = transformers.BertJapaneseTokenizer(vocabulary, word_tokenizer_type="basic")
    else:
        vocabulary.write_text("b@@ 1\nb 1\nc 1\n")
        merges.write_text("")
        tokenizer = getattr(transformers, tokenizer_name)(str(vocabulary), str(merges))
    sentence = ["bc", "c", "b"]
    batch = PieceWindows([sentence], tokenizer, 64).build_batch(np.array([0]))
    assert batch.ids.tolist() == [tokenizer(sentence, is_split_into_words=True)["input_ids"]]
    assert batch.columns.tolist() == [1, 3, 4]


def test_int8_layer_is_close_to_full_precision_and_independent_of_the_batch():
    if not supports_int8(torch.device("cpu"), "bert"):
        pytest.skip("needs a processor with AVX2")
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(64, 32), torch.randn(3, 5, 64) + 1
    inputs[2] *= 100
    with torch.no_grad():
        quantised = Int8Linear(linear, torch.randn(50, 64) + 1)
        assert torch.allclose(quantised(inputs)[:2], linear(inputs)[:2], atol=0.05)
        assert torch.allclose(quantised(inputs)[0], quantised(inputs[0]), atol=1e-6)


@pytest.mark.parametrize("int8", [False, True])
def test_non_finite_weights_are_reported_as_divergence(encoder, tmp_path, int8):
    damaged_encoder = shutil.copytree(encoder, tmp_path / "encoder")
    network = transformers.AutoModel.from_pretrained(encoder).requires_grad_(False)
    network.encoder.layer[0].intermediate.dense.weight[0, 0] = torch.nan
    network.save_pretrained(damaged_encoder)
    options = FAST_OPTIONS | {"encoder": damaged_encoder, "bfloat16": False, "fast_training": True, "int8": int8}
    with pytest.raises(benchkit.BenchkitError, match="Training diverged"):
        train_and_load_tagger(Transformer, tmp_path, *parse_tagged_sentences(*GERMAN), **options)


@pytest.mark.parametrize(
    ("options", "is_fast"), [({}, True), ({"fast_training": False}, False), ({"int8": False}, False)]
)
def test_default_training_of_a_listed_encoder_is_fast_and_learns(encoder, tmp_path, monkeypatch, options, is_fast):
    if not supports_int8(torch.device("cpu"), "bert"):
        pytest.skip("needs a processor with AVX2")
    monkeypatch.setattr(training, "_FAST_ENCODERS", {encoder.as_posix()})
    sentences, tags = parse_tagged_sentences(*GERMAN)
    options = FAST_OPTIONS | {"encoder": encoder, "bfloat16": False} | options
    with mock.patch.object(
        Int8Linear, "compute_input_gradients", autospec=True, side_effect=Int8Linear.compute_input_gradients
    ) as int8_backward:
        tagger = train_and_load_tagger(Transformer, tmp_path, sentences, tags, **options)
    assert int8_backward.called == is_fast
    assert tagger.tag(sentences) == tags


def test_freezing_all_layers_is_rejected(encoder, tmp_path):
    options = FAST_OPTIONS | {"frozen_layers": 12}
    with pytest.raises(benchkit.BenchkitError, match="frozen_layers=12 freezes all"):
        train_and_load_tagger(Transformer, tmp_path, *parse_tagged_sentences(*GERMAN), encoder=encoder, **options)


def test_int8_layer_stays_accurate_beside_a_very_large_channel():
    if not supports_int8(torch.device("cpu"), "roberta"):
        pytest.skip("needs a processor with AVX2")
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(64, 32), torch.randn(100, 64)
    inputs[:, 7] += 200
    with torch.no_grad():
        assert torch.allclose(Int8Linear(linear, inputs[:50])(inputs[50:]), linear(inputs[50:]), atol=0.05)


def test_int8_layer_follows_its_trainable_weights():
    if not supports_int8(torch.device("cpu"), "bert"):
        pytest.skip("needs a processor with AVX2")
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(64, 32), torch.randn(50, 64) + 1
    quantised = Int8Linear(linear, inputs)
    linear.reset_parameters()
    assert torch.allclose(quantised(inputs), linear(inputs), atol=0.05)


def test_int8_gradients_average_to_those_of_autograd():
    if not supports_int8(torch.device("cpu"), "bert"):
        pytest.skip("needs a processor with AVX2")
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(24, 40), (torch.randn(50, 24) + 1).requires_grad_()
    output_gradients = torch.randn(50, 40) * torch.tensor([1.0] * 5 + [0.05] * 45)[:, None]
    variables = (inputs, linear.weight, linear.bias)
    outputs = Int8Linear(linear, inputs.detach())(inputs)
    estimates = [torch.autograd.grad(outputs, variables, output_gradients, retain_graph=True) for _ in range(200)]
    assert not torch.equal(estimates[0][1], estimates[1][1])
    for index, expected in enumerate(torch.autograd.grad(linear(inputs), variables, output_gradients)):
        mean = torch.stack([estimate[index] for estimate in estimates]).mean(0)
        assert (mean - expected).norm() < 0.03 * expected.norm()


@pytest.mark.parametrize(
    ("depth", "options", "expected_frozen"),
    [
        (3, {"layers": 2, "frozen_layers": 1}, [True, False]),
        (12, {"bfloat16": False, "fast_training": True}, [True] * 4 + [False] * 7),
        (12, {"bfloat16": False, "fast_training": True, "frozen_layers": 0}, [False] * 12),
        (12, {"bfloat16": False}, [False] * 12),
    ],
)
def test_top_layers_are_dropped_and_frozen_layers_keep_their_weights(
    encoder, tmp_path, depth, options, expected_frozen
):
    deep_encoder = shutil.copytree(encoder, tmp_path / "encoder")
    original = transformers.BertModel(transformers.AutoConfig.from_pretrained(encoder, num_hidden_layers=depth))
    original.save_pretrained(deep_encoder)
    (directory := tmp_path / "model").mkdir()
    options = FAST_OPTIONS | {"epochs": 3} | options
    train_and_load_tagger(Transformer, directory, *parse_tagged_sentences(*GERMAN), encoder=deep_encoder, **options)
    layers = transformers.AutoModelForTokenClassification.from_pretrained(directory / "network").bert.encoder.layer
    assert [
        torch.equal(layer.output.dense.weight, original_layer.output.dense.weight)
        for layer, original_layer in zip(layers, original.encoder.layer, strict=False)
    ] == expected_frozen
