# Crop types from monthly time series. The data is synthetic: generate.py writes it.
name: synthetic-crops
train:
  data: [north.parquet, south.parquet]
  target: crop
  nodata: -9999 # cloudy months
  validation:
    data: [validation.parquet] # another region, which the model has never seen
  params:
    iterations: 200
    learning_rate: 0.15
    depth: 4
    random_seed: 0
