"""Write the reference files in this directory. Needs gensim 4.4.0, and therefore Python 3.13."""

import json
from pathlib import Path

from gensim.models import FastText, fasttext

TEXT = "die Straße führt über den Fluss , a naïve café serves 寿司 😀 at 10\u00a0km die Straße die"

directory = Path(__file__).parent
model = FastText([TEXT.split(" ")] * 5, vector_size=6, bucket=53, min_n=1, max_n=4, workers=1, seed=1)
fasttext.save_facebook_model(model, str(directory / "fasttext.bin"))
for name in ("word2vec.vec", "word2vec.txt.gz", "word2vec.vec.bz2", "word2vec.bin", "word2vec.bin.gz"):
    model.wv.save_word2vec_format(str(directory / name), binary=".bin" in name)
expected = {word: model.wv[word].tolist() for word in model.wv.index_to_key}
(directory / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")
