import { DockerImageAsset, Platform } from 'aws-cdk-lib/aws-ecr-assets';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import type { Construct } from 'constructs';
import { dockerContext } from '../package-files';
import type { Image, Settings } from '../settings';

/** The given images, and those of catherd's own that they do not replace. */
export function imagesOf(scope: Construct, settings: Settings): Image[] {
  const targets = settings.spark ? ['default', 'spark'] : ['default'];
  const own = targets
    .filter((target) => !settings.images.some(({ name }) => name === target))
    .map((target) => {
      const asset = new DockerImageAsset(scope, `${target}Image`, {
        directory: dockerContext(),
        target,
        // The job's architecture, whatever the deployer's is.
        platform: Platform.LINUX_AMD64,
      });
      const image = ContainerImage.fromDockerImageAsset(asset);
      return { name: target, image, runner: true, spark: target === 'spark' };
    });
  return [...own, ...settings.images];
}
