/** Prints how many resources of each type the default stack has, as JSON. */
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Catherd } from '../lib';

const stack = new Stack();
new Catherd(stack, 'Plane');
const resources: Record<string, { Type: string }> = Template.fromStack(stack).toJSON().Resources;
const counts: Record<string, number> = {};
for (const { Type } of Object.values(resources)) counts[Type] = (counts[Type] ?? 0) + 1;
console.log(JSON.stringify(counts));
