"""Makes synthetic samples on Spark, trains on them, uploads the model, and leaks a pool in the JVM."""

import os

import boto3
from catboost import CatBoostClassifier
from pyspark.sql import SparkSession
from pyspark.sql.functions import col, randn

spark = SparkSession.builder.appName("spark-hang").getOrCreate()

# The bug, as catboost-spark had it before 1.2.3: a pool of two threads that is never shut down.
java = spark.sparkContext._jvm.java
pool = java.util.concurrent.Executors.newFixedThreadPool(2)
for _ in range(2):
    pool.execute(java.lang.Thread())

points = spark.range(200).select(randn(0).alias("x"), randn(1).alias("y"))
samples = points.withColumn("label", (col("x") + col("y") > 0).cast("int")).collect()
model = CatBoostClassifier(iterations=10, allow_writing_files=False)
model.fit([[row.x, row.y] for row in samples], [row.label for row in samples])
model.save_model("model.cbm")
spark.stop()

bucket, _, prefix = os.environ["CATHERD_OUTPUT_URI"].removeprefix("s3://").partition("/")
boto3.client("s3").upload_file("model.cbm", bucket, f"{prefix}model.cbm")
print("The model is uploaded, and Spark is stopped.")
