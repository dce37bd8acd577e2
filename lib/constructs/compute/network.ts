import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type { Construct } from 'constructs';
import { acknowledge } from '../acknowledge';
import type { Settings } from '../settings';

/** Where a pool's machines live. */
export interface Network {
  readonly vpc: ec2.IVpc;
  readonly subnets: ec2.SelectedSubnets;
  readonly securityGroup: ec2.ISecurityGroup;
}

/** For jobs on one machine: they can call out, and nothing can call in. */
export function singleNodeNetwork(scope: Construct, settings: Settings): Network {
  const vpc = settings.vpc ?? newVpc(scope, settings.multiNode !== undefined);
  const selection = settings.vpc ? settings.vpcSubnets : { subnetType: ec2.SubnetType.PUBLIC };
  const subnets = vpc.selectSubnets(selection);
  if (subnets.subnetIds.length === 0 && !subnets.isPendingLookup) {
    throw new Error(`${scope.node.path}: vpcSubnets: selects no subnet of the vpc`);
  }
  const description = 'catherd jobs: outbound only';
  return { vpc, subnets, securityGroup: new ec2.SecurityGroup(scope, 'Outbound', { vpc, description }) };
}

/** Batch gives the nodes of a multi-node job no public address, so a public subnet would cut them off. */
export function multiNodeNetwork(scope: Construct, { vpc, subnets }: Network, efa: boolean): Network {
  const candidates = subnets.hasPublic ? vpc.privateSubnets : subnets.subnets;
  if (candidates.length === 0 && !subnets.isPendingLookup) {
    throw new Error(`${scope.node.path}: multiNode: needs private subnets, and the vpc has none`);
  }
  const description = 'catherd multi-node jobs: open only to each other';
  const securityGroup = new ec2.SecurityGroup(scope, 'Nodes', { vpc, description });
  securityGroup.addIngressRule(securityGroup, ec2.Port.allTraffic(), 'Between nodes');
  if (efa) {
    // EFA's traffic is not IP, so the rule for 0.0.0.0/0 misses it. The CDK would drop this one as redundant.
    new ec2.CfnSecurityGroupEgress(scope, 'EfaEgress', {
      groupId: securityGroup.securityGroupId,
      destinationSecurityGroupId: securityGroup.securityGroupId,
      ipProtocol: '-1',
      description: 'EFA between nodes',
    });
  }
  // Traffic between zones is slower and billed, and an EFA's cluster placement group lies in one zone anyway.
  const chosen = candidates.slice(0, 1);
  return { vpc, subnets: vpc.selectSubnets({ subnets: chosen }), securityGroup };
}

function newVpc(scope: Construct, withNat: boolean): ec2.Vpc {
  // With a fixed mask and order, the private subnets can be added later without moving the public ones.
  const publicSubnets = { name: 'Public', subnetType: ec2.SubnetType.PUBLIC, cidrMask: 18 };
  const privateSubnets = { name: 'Private', subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS, cidrMask: 18 };
  const vpc = new ec2.Vpc(scope, 'Vpc', {
    maxAzs: 2,
    natGateways: withNat ? 1 : 0,
    subnetConfiguration: withNat ? [publicSubnets, privateSubnets] : [publicSubnets],
    // Free, and keeps data and image layers away from the NAT gateway's charge by the byte.
    gatewayEndpoints: { S3: { service: ec2.GatewayVpcEndpointAwsService.S3 } },
    // Batch may put the nodes of an EFA job in the default group, which must then stay open to itself.
    restrictDefaultSecurityGroup: false,
  });
  acknowledge(vpc, 'VPC7', 'It admits nothing from outside. For flow logs, pass a vpc that has them.');
  return vpc;
}
