module infra

require (
	github.com/pulumi/pulumi-aws/sdk/v6 v6.0.0
	github.com/pulumi/pulumi/sdk/v3 v3.140.0
)

require github.com/pulumi/pulumi-eks/sdk/v2 v2.0.0 // indirect

replace github.com/pulumi/pulumi-aws/sdk/v6 => github.com/pulumi/pulumi-aws/sdk/v6 v6.1.0
