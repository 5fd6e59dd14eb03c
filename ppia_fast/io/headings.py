"""Column names with a customary meaning, as patterns over `heading_key`."""

import re

from ppia_fast.io.cells import heading_key


class Headings:
    def __init__(self, *patterns: str) -> None:
        self._pattern = re.compile("|".join(patterns))

    def __contains__(self, heading: str) -> bool:
        return self._pattern.fullmatch(heading_key(heading)) is not None


SYMBOL = Headings("(gene|hugo|hgnc|approved|official)?symbols?", "(external)?genenames?")
GENE = Headings(
    "genes?|geneids?|idref|featureid|probe(set)?s?(id)?|transcriptid|hybridizationref",
    "(entrez|ensembl|ncbi)(gene)?(id)?",
    "(gene|hugo|hgnc|approved|official)?symbols?|(external)?genenames?",
)
SAMPLE = Headings("samples?|sample(id|name|identifier)s?|barcode|geoaccession")
LABEL = Headings("labels?|class(es)?")
COVARIATE = Headings(
    "batch|plate|lane|run|sex|gender|age|date|replicate|rep|notes?|comments?",
    "(patient|subject|individual|donor)(id)?",
)
# These often hold numbers, yet name neither a sample nor a gene.
ANNOTATION = Headings(
    "id|name|index|unnamed0|description|(gene)?(title|type|biotype)",
    "chr|chrom(osome)?|seqnames|start|end|stop|strand|width|(gene|effective)?length|gccontent",
    "(row|grand)?totals?|sum|mean|average|median|stdev|basemean|aveexpr",
    "log2?(fc|foldchange)|pval(ue)?|padj|adjpval|fdr|qvalue",
    "group|condition|outcome|status|target|subtype|diagnosis|response|stage|grade",
)


def is_annotation(heading: str) -> bool:
    return heading in _ANY


_ANY = Headings(*(kind._pattern.pattern for kind in (GENE, SAMPLE, LABEL, COVARIATE, ANNOTATION)))
