"""Tiny networks of our own that stand in for the pretrained ones. Run this to make them again."""

import os
import re
import shutil
import string
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

from released import world

FOLDER = Path(__file__).parent / "stand-in"
# As the released files name them, so these are found from the working directory.
ENCODER, RERANKER, GENERATOR = (f"stand-in/{name}" for name in ("encoder", "reranker", "generator"))


@contextmanager
def scratch_folder():
    """Work in an empty folder that has the stand-ins, in float32 whatever the processor has."""
    import torch

    full = {**torch.cpu.get_capabilities(), "avx512_bf16": False, "amx_bf16": False}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        chdir(folder),
        patch.dict(os.environ, KENNER_CACHE=""),
        patch("torch.cpu.get_capabilities", return_value=full),
    ):
        shutil.copytree(FOLDER, FOLDER.name)
        yield Path(folder)


def _tokenizer(single, pair):
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    texts = [*world.PEOPLE, *world.TEAMS, *world.CITIES, *world.LANGUAGES, *world.TRADES]
    texts += [*map(str, [world.SENTENCES, world.QUESTIONS, world.document_questions()])]
    texts += ["yes no by book likes knows based from people unanswerable"]
    marks = string.ascii_lowercase + string.digits
    special = {f"{name}_token": f"<{name}>" for name in ("pad", "eos", "unk", "cls")}
    words = sorted({*re.findall("[a-z]+", " ".join(texts).lower()), *marks, *".,:?"})
    tokens = [*special.values(), *words, *(f"##{mark}" for mark in marks)]
    own = Tokenizer(models.WordPiece({t: n for n, t in enumerate(tokens)}, unk_token="<unk>"))
    own.normalizer, own.decoder = normalizers.BertNormalizer(), decoders.WordPiece()
    own.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    own.post_processor = processors.TemplateProcessing(
        single=single, pair=pair, special_tokens=[("<eos>", 1), ("<cls>", 3)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=own, model_max_length=512, **special)


def _bert(kind, name):
    from transformers import BertConfig

    tokenizer = _tokenizer("<cls> $A <eos>", "<cls> $A <eos> $B <eos>")
    sizes = {"hidden_size": 24, "intermediate_size": 32, "max_position_embeddings": 320}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 2, "num_labels": 1}
    network = kind(BertConfig(vocab_size=len(tokenizer), initializer_range=0.1, **sizes))
    network.get_input_embeddings().weight.data.normal_()  # so that words outweigh positions
    for part in (tokenizer, network):
        part.save_pretrained(FOLDER.parent / name)


def _generator():
    """It says "yes" to anything: random words would be dropped, and their evidence with them."""
    import torch
    from transformers import T5Config, T5ForConditionalGeneration

    tokenizer = _tokenizer("$A <eos>", "$A <eos> $B <eos>")
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, dropout_rate=0, **sizes)
    network = T5ForConditionalGeneration(config)
    optimiser = torch.optim.Adam(network.decoder.block.parameters(), 0.01)
    labels = torch.tensor([tokenizer.encode("yes")] * 16)
    for _ in range(40):
        optimiser.zero_grad()
        network(torch.randint(len(tokenizer), (16, 20)), labels=labels).loss.backward()
        optimiser.step()
    for part in (tokenizer, network):
        part.save_pretrained(FOLDER.parent / GENERATOR)


def main():
    import torch
    from transformers import BertForSequenceClassification, BertModel

    torch.manual_seed(0)
    _bert(BertModel, ENCODER)
    _bert(BertForSequenceClassification, RERANKER)
    _generator()


if __name__ == "__main__":
    main()
