"""All that a mixed model needs of its rows: sums within and between their groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csc_array

Numbers = float | np.ndarray  # an array gives one result for each of its values


@dataclass(frozen=True)
class GroupSums:
    """The sums of some columns, within and between groups of rows.

    Make them with `GroupSums.of(columns, groups)`, which centres `columns` in place. In a model,
    the last column is the response.

    Attributes
    ----------
    sizes : The number of rows in each group, which may be 0.
    means : Groups by columns.
    within : The cross-product of the columns, after each group's means are subtracted.
    by_size : Each different size of group, with the cross-product of the means of the groups that
        have it. With these, the cost of a likelihood does not depend on the number of groups.
    """

    sizes: np.ndarray
    means: np.ndarray
    within: np.ndarray
    by_size: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(cls, columns: np.ndarray, groups: np.ndarray, n_groups: int = 0) -> Self:
        """`groups` are codes from 0. The groups' means are subtracted from `columns` in place."""
        rows, sizes = len(groups), np.bincount(groups, minlength=n_groups).astype(float)
        members = csc_array((np.ones(rows), groups, np.arange(rows + 1)), (len(sizes), rows))
        means = members @ columns / np.maximum(sizes, 1)[:, None]
        columns -= means.take(groups, axis=0)
        return cls(sizes, means, columns.T @ columns)

    @cached_property
    def rows(self) -> int:
        return int(self.sizes.sum())

    def weights(self, ratio: Numbers) -> np.ndarray:
        """The weight of each group's mean, at this ratio of group to residual variance."""
        return self.sizes / (1 + np.multiply.outer(ratio, self.sizes))

    def between(self, ratio: Numbers, power: int = 1) -> np.ndarray:
        """The cross-product of the means, with their weights raised to `power`."""
        if self.by_size is None:
            return (self.means.T * self.weights(ratio)[..., None, :] ** power) @ self.means
        sizes, products = self.by_size
        weights = (sizes / (1 + np.multiply.outer(ratio, sizes))) ** power
        flat = np.dot(weights, products.reshape(len(sizes), -1))
        return flat.reshape(*weights.shape[:-1], *self.within.shape)

    def cross_product(self, ratio: Numbers) -> np.ndarray:
        product = self.between(ratio)
        product += self.within
        return product

    def take(self, columns: np.ndarray) -> "GroupSums":
        return GroupSums(self.sizes, self.means[:, columns], self.within[np.ix_(columns, columns)])

    def grouped_by_size(self) -> "GroupSums":
        """The same sums, for many likelihoods. Unchanged if few groups share a size."""
        sizes = np.unique(self.sizes)
        if len(sizes) * len(self.within) > 8 * len(self.sizes):
            return self
        alike = (self.means[self.sizes == size] for size in sizes)
        products = np.array([means.T @ means for means in alike])
        return GroupSums(self.sizes, self.means, self.within, (sizes, products))

    def with_response(self, means: np.ndarray, within: np.ndarray) -> "GroupSums":
        """With one more column, from its means and its last row of the new `within`."""
        every, by_size = np.column_stack([self.means, means]), None
        if self.by_size:
            sizes, products = self.by_size
            by_size = sizes, _bordered(products, ((self.sizes == sizes[:, None]) * means) @ every)
        return GroupSums(self.sizes, every, _bordered(self.within, within), by_size)


def _bordered(products: np.ndarray, last: np.ndarray) -> np.ndarray:
    larger = np.empty((*last.shape, last.shape[-1]))
    larger[..., :-1, :-1] = products
    larger[..., -1, :] = larger[..., -1] = last
    return larger
