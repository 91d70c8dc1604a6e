"""Whether two entities lie in the same part of the graph, even if they share no neighbour.

The halves of a split entity share none. An entity's *peers* are those two hops away, and the halves
have much the same ones.
"""

import numpy as np
from scipy import sparse

from kenner.curation.matching import vectors

_RAREST, _CONTROLS = 24, 200  # neighbours that are followed; entities that a pair is compared with
_MOST_HOLDERS, _FEWEST_HOLDERS, _WORK = 128, 16, 2**27
_SCRAMBLE = np.uint32(2654435761)


def peer_features(neighbours: sparse.csr_array, pairs: np.ndarray) -> dict[str, np.ndarray]:
    degrees = vectors.sizes(neighbours)
    rarest = vectors.cheapest(
        vectors.idf_weighted(neighbours), degrees[neighbours.indices], _RAREST
    )
    followed = int(vectors.sizes(rarest)[pairs].sum()) + 1
    # Every hub keeps the same sample of its neighbours, so two samples overlap as the hubs do.
    most = int(np.clip(_WORK // followed, _FEWEST_HOLDERS, _MOST_HOLDERS))
    onward = vectors.cheapest(neighbours, neighbours.indices.astype(np.uint32) * _SCRAMBLE, most)
    onward = vectors.unit_rows(onward)
    own = vectors.unit_rows(rarest)

    def peers(entities: np.ndarray) -> sparse.csr_array:
        reached = rarest[entities] @ onward
        is_other = reached.indices != entities[vectors.owners(reached)]
        return vectors.unit_rows(vectors.with_entries(reached, reached.data * is_other))

    linked = np.flatnonzero(degrees)
    controls = peers(np.random.default_rng(0).permutation(linked)[:_CONTROLS]).T.tocsr()
    reach = (vectors.with_entries(rarest, np.ones(rarest.nnz)) @ vectors.sizes(onward)).astype(int)
    found = np.zeros((5, len(pairs)), np.float32)
    for part in vectors.batches(reach[pairs].sum(axis=1) + 2 * _CONTROLS):
        entities, ends = np.unique(pairs[part], return_inverse=True)
        near = peers(entities)
        cosines = vectors.dots(near, near, ends)
        usual = (near @ controls).toarray()  # (entities, controls)
        closer = [(usual[end] >= cosines[:, None]).sum(axis=1) / _CONTROLS for end in ends.T]
        typical = np.sqrt(usual.sum(axis=1)[ends].prod(axis=1)) / _CONTROLS
        bridged = sum(vectors.dots(near, own[entities], way) for way in (ends, ends[:, ::-1]))
        lift = cosines / (typical + 1e-4)
        found[:, part] = cosines, np.minimum(*closer), np.maximum(*closer), lift, bridged
    found[:, degrees[pairs].min(axis=1) == 0] = np.nan
    names = "peers", "fewest_closer", "most_closer", "peer_lift", "bridged"
    return dict(zip(names, found, strict=True))
