# Each kind of workload: its resource, the resource of its revisions, and the fields in which its settings are.
# The version is v1, and the revisions are in the same group, unless it says otherwise.
Deployment: {group: apps, resource: deployments, revisions: replicasets, settings: [template, strategy]}
StatefulSet: {group: apps, resource: statefulsets, revisions: controllerrevisions, settings: [template, updateStrategy]}
DaemonSet: {group: apps, resource: daemonsets, revisions: controllerrevisions, settings: [template, updateStrategy]}
Rollout: {group: argoproj.io, version: v1alpha1, resource: rollouts, revisionsGroup: apps, revisions: replicasets, settings: [template], neverRolledBack: true}
CronJob: {group: batch, resource: cronjobs, revisions: jobs, settings: [jobTemplate]}
