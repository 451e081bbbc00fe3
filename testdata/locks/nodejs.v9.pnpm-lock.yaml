lockfileVersion: '9.0'
importers:
  infra:
    dependencies:
      '@pulumi/aws': {specifier: ^6.0.0, version: 6.1.0(typescript@5.4.0)}
      shared: {specifier: 'workspace:*', version: 'link:../shared'}
  shared:
    dependencies:
      '@pulumi/eks': {specifier: ^2.0.0, version: 2.0.0}
  other:
    dependencies:
      '@pulumi/gcp': {specifier: ^8.0.0, version: 8.0.0}
snapshots:
  '@pulumi/eks@2.0.0':
    dependencies:
      '@pulumi/aws': 5.42.0
  '@pulumi/gcp@8.0.0': {}
