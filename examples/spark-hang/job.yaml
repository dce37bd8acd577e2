# A spark-submit that delivers its model and then never exits, held by a leaked thread pool.
# The model makes the job succeed; the reaper stops the JVM, and a warning names the pool's threads.
name: spark-hang
command:
  image: spark
  argv: [spark-submit, train.py]
  files: [train.py]
resources:
  memoryMiB: 4096
limits:
  exitGraceSeconds: 10
