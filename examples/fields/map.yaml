# From labelled fields and cloudy scenes to a map and its areas. docs/tutorial.md follows it step by step.
# The data is synthetic: generate.py writes it.
name: synthetic-fields
jobs:
  - name: samples
    sample:
      at: [fields.geojson] # labelled polygons or points
      target: crop
      perPolygon: 20
      imagery:
        files: ['scenes/{band}_{date}.tif'] # or a catalogue, such as Sentinel-2's
        bands: [red, nir]
        scale: 0.0001
        mask: { band: scl, keep: [4, 5, 6] } # no clouds
        dates: [2023-04-01, 2023-09-30]
        every: P1M # a median for each month
        indices: { ndvi: (nir - red) / (nir + red) }
  - name: model # scored on fields that it has not seen
    train: { data: ['job:samples'], target: crop, validation: { folds: 4 }, params: { iterations: 30 } }
  - name: map # from the same imagery, prepared in the same way
    predict: { model: 'job:model', colors: { maize: '#e6b800', wheat: '#c98a4b' } }
  - name: areas # hectares with 95% intervals, from random points whose class is known
    assess: { map: 'job:map', reference: [checked.csv], target: crop }
