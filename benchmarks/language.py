"""Text into the graph: linking, relation prototypes and extraction."""

import extraction
import linking
import sentences
import statement_weights

PARTS = (
    linking.linking,
    linking.linking_fitted,
    linking.default_weights,
    linking.default_corrections,
    linking.genre,
    linking.big_trie,
    extraction.fewrel,
    extraction.fewrel_deeper,
    extraction.fewrel_wider,
    extraction.fewrel_bert,
    extraction.webnlg,
    extraction.prototype_weights,
    sentences.written_sentences,
    sentences.extraction_speed,
    statement_weights.statement_weights,
)
