# From samples to a map. The data is synthetic: generate.py writes it.
name: synthetic-crop-map
jobs:
  - name: crop-model
    train:
      data: [north.parquet, south.parquet]
      target: crop
      features: ['ndvi_*']
      nodata: -9999
      validation: { folds: 5, blockKm: 25 }
      params: { iterations: 100, depth: 4 }
  - name: crop-map
    predict:
      model: job:crop-model # waits for that job
      rasters: [scene.tif]
      scale: 0.01 # the raster holds NDVI times 100
