import pytest

from catherd.storage import s3_client, split_uri


def test_keys_are_raw():
    assert split_uri("s3://data/a b/%41?x#y") == ("data", "a b/%41?x#y")


@pytest.mark.parametrize("uri", ["data/key", "s3:///key", "https://example.org/key"])
def test_anything_but_an_s3_uri_is_refused(uri):
    with pytest.raises(ValueError, match="s3://BUCKET/KEY"):
        split_uri(uri)


def test_the_client_follows_the_environment(bucket):
    s3_client().put_object(Bucket=bucket, Key="a b", Body=b"x")

    assert s3_client().get_object(Bucket=bucket, Key="a b")["Body"].read() == b"x"
