# One job for each combination in the grid, on the synthetic data of job.yaml.
base:
  name: synthetic-crops
  train:
    data: [north.parquet, south.parquet]
    target: crop
    nodata: -9999
    validation:
      data: [validation.parquet] # another region
    params:
      iterations: 100
      random_seed: 0
grid:
  depth: [3, 5]
  learning_rate: [0.05, 0.2]
