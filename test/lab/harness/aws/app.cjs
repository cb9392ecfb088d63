// The CDK app of a user who installed the package.
const { readFileSync } = require('node:fs');
const { App } = require('aws-cdk-lib');
const { EksAuditorStack } = require('eks-auditor/cdk');

const app = new App();
const config = JSON.parse(readFileSync(app.node.getContext('config'), 'utf8'));
new EksAuditorStack(app, 'EksAuditor', { config });
