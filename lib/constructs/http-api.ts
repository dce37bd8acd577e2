import { Stack } from 'aws-cdk-lib';
import { type CfnStage, HttpApi, HttpMethod } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { acknowledge } from './acknowledge';
import { KEPT } from './storage';

const V1_PATH = '/v1/{proxy+}';
/** More than Lambda serves by default, and less than any region allows an account's APIs. */
const V1_THROTTLE = { ThrottlingRateLimit: 2000, ThrottlingBurstLimit: 1000 };
const OPENEO_PATHS = ['/openeo', '/openeo/{proxy+}', '/.well-known/openeo'];

const ACCESS_LOG_FORMAT = JSON.stringify({
  requestId: '$context.requestId',
  time: '$context.requestTime',
  caller: '$context.identity.userArn',
  ip: '$context.identity.sourceIp',
  method: '$context.httpMethod',
  path: '$context.path',
  status: '$context.status',
  latencyMs: '$context.responseLatency',
  error: '$context.integrationErrorMessage',
});

interface ApiProps {
  readonly prefix: string;
  readonly handler: IFunction;
  readonly logDays: RetentionDays;
}

export class Api extends Construct {
  readonly http: HttpApi;
  private readonly stage: CfnStage;

  constructor(scope: Construct, id: string, { prefix, handler, logDays }: ApiProps) {
    super(scope, id);
    this.http = new HttpApi(this, 'Http', { apiName: prefix });
    const v1 = this.http.addRoutes({
      path: V1_PATH,
      integration: new HttpLambdaIntegration('V1', handler),
      authorizer: new HttpIamAuthorizer(),
    });

    // Groups under this name share one entry in the account's log policy, which has little room.
    const logGroupName = `/aws/vendedlogs/${prefix}/api`;
    const accessLogs = new LogGroup(this, 'AccessLogs', {
      logGroupName,
      retention: logDays,
      removalPolicy: KEPT,
    });
    this.stage = this.http.defaultStage?.node.defaultChild as CfnStage;
    this.stage.accessLogSettings = { destinationArn: accessLogs.logGroupArn, format: ACCESS_LOG_FORMAT };
    // A stage's settings for a route outlive the route, and then fail the next update. So only the route that is
    // always there has its own, and openEO's throttle is the default. A stage refuses them before the route exists.
    this.stage.node.addDependency(...v1);
    this.stage.routeSettings = { [`${HttpMethod.ANY} ${V1_PATH}`]: V1_THROTTLE };
  }

  /** Anyone can call these routes, so they are throttled before they cost an invocation. */
  serveOpenEo(handler: IFunction, requestsPerSecond: number): void {
    const integration = new HttpLambdaIntegration('OpenEo', handler);
    for (const route of OPENEO_PATHS.flatMap((path) => this.http.addRoutes({ path, integration }))) {
      acknowledge(route, 'APIG4', 'openEO clients cannot sign requests. The function checks their tokens.');
    }
    this.stage.defaultRouteSettings = {
      throttlingRateLimit: requestsPerSecond,
      throttlingBurstLimit: 2 * requestsPerSecond,
    };
  }

  grant(grantee: IGrantable, methods: readonly string[]): Grant {
    // The stage is spelled out: a wildcard there would also span the method.
    const resourceArns = methods.map((method) =>
      Stack.of(this).formatArn({
        service: 'execute-api',
        resource: this.http.apiId,
        resourceName: `$default/${method}/v1/*`,
      }),
    );
    return Grant.addToPrincipal({ grantee, actions: ['execute-api:Invoke'], resourceArns });
  }
}
