"""Rows in the form that CatBoost takes."""

import pandas as pd
from catboost import Pool

from catherd.training.dataset import Rows


def to_pool(rows: Rows, threads: int, labelled: bool = True) -> Pool:
    columns = rows.columns
    data = rows.numbers
    if columns.categorical:
        series = dict(zip(columns.numeric, rows.numbers.T, strict=True))
        series |= {name: values.dictionary_encode().to_pandas() for name, values in rows.categories.items()}
        data = pd.DataFrame({name: series[name] for name in columns.features}, copy=False)
    return Pool(
        data,
        label=rows.labels if labelled else None,
        weight=rows.weights,
        cat_features=columns.categorical or None,
        feature_names=columns.features,
        thread_count=threads,
    )
