"""A selector that the first release stored still opens, and answers as it did.

The pickle in `stored/` holds the selector and its answers. It was made at commit eee9496, by
running this file as a script.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from gpuboruta import GPUBoruta

STORED = Path(__file__).parent / "stored" / "first_release.pickle.gz"
X = np.sin(np.outer(np.arange(150) ** 2, np.arange(1, 9)))
Y = X[:, :4] @ [2, -1, 0.3, 0.2] + np.cos(np.arange(150) ** 3)


def answers(selector):
    return {
        "columns": selector.transform(X[:3]).tolist(),
        "ranking": selector.ranking_.tolist(),
        "q": selector.summary()["qvalue"].tolist(),
        "looser": selector.with_fdr(0.5).ranking_.tolist(),
        "top": selector.top(1).support_.tolist(),
    }


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_a_selector_stored_by_the_first_release_opens():
    selector, expected = pickle.loads(gzip.decompress(STORED.read_bytes()))
    for key, found in answers(selector).items():
        np.testing.assert_allclose(found, expected[key], err_msg=key)
    assert (selector.dependence, selector.dependence_) == ("none", {})
    assert clone(selector).fit(X, Y).support_[:2].all()


if __name__ == "__main__":
    fitted = GPUBoruta(random_state=0).fit(X, Y)
    STORED.write_bytes(gzip.compress(pickle.dumps((fitted, answers(fitted)))))
