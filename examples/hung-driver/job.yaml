# A driver that delivers its model and then never exits. The model makes the job succeed at once;
# after the grace, the reaper stops the driver, and a warning names the thread that held it.
name: hung-driver
command:
  argv: [python, train.py]
  files: [train.py]
limits:
  exitGraceSeconds: 5
