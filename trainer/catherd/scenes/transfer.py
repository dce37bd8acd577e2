"""What AWS charges for reading scenes from a bucket whose reader pays, such as Landsat's."""

from catherd.scenes.scene import Imagery

USD_PER_BYTE_BETWEEN_REGIONS = 0.02 / 1e9


def transfer_price(imagery: Imagery, region: str | None) -> float:
    """In USD for each byte that is read from this region. If any scene may cost that, all are taken to."""
    accesses = (asset.access for asset in imagery.assets())
    is_charged = any(one.requester_pays and (region is None or one.region != region) for one in accesses)
    return USD_PER_BYTE_BETWEEN_REGIONS if is_charged else 0
