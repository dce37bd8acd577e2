# Random points on the map of map.yaml, for you to label. Run it on the plane that made that map.
name: points
assess: { map: 'job:map', target: crop, draw: { points: 300 } }
