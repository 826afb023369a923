import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("runtime", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="NodeList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("names", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.BigIntegerField(verbose_name="frame")),
                ("time", models.DateTimeField()),
                (
                    "revision",
                    models.BigIntegerField(help_text="The revision of the cluster's objects that the cycle saw."),
                ),
                ("pod", models.TextField()),
                ("namespace", models.TextField()),
                ("workload", models.TextField()),
                ("outcome", models.CharField(max_length=16)),
                ("node", models.TextField(blank=True)),
                ("nominated_node", models.TextField(blank=True)),
                ("message", models.TextField(blank=True)),
                ("profile", models.TextField(blank=True)),
                ("attempt", models.IntegerField()),
                ("seconds", models.FloatField()),
                ("record", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
                (
                    "node_list",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="history.nodelist"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ObjectVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=64)),
                ("namespace", models.TextField(blank=True)),
                ("name", models.TextField()),
                ("node", models.TextField(blank=True, help_text="For a pod, the node that it is bound to.")),
                (
                    "ordinal",
                    models.BigIntegerField(
                        help_text="Its place in the order of creation, on which node order depends."
                    ),
                ),
                ("since", models.BigIntegerField()),
                ("until", models.BigIntegerField(blank=True, null=True)),
                ("body", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ClusterObject",
            fields=[],
            options={
                "verbose_name": "object",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("history.objectversion",),
        ),
        migrations.CreateModel(
            name="Reel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.BigIntegerField(verbose_name="first frame")),
                ("time", models.DateTimeField()),
                ("revision", models.BigIntegerField()),
                (
                    "written",
                    models.BigIntegerField(
                        help_text="About how many bytes of history the cluster had written by its end."
                    ),
                ),
                ("body", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rejection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("plugin", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
                (
                    "decision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="rejections", to="history.decision"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.BigIntegerField()),
                ("body", models.TextField()),
                ("progress", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("span", models.IntegerField()),
                ("start", models.BigIntegerField(help_text="In seconds since 1970.")),
                ("body", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Transition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.BigIntegerField(verbose_name="frame")),
                ("time", models.DateTimeField()),
                ("clock", models.FloatField(help_text="The simulated time, in seconds since 1970.")),
                ("pod", models.TextField()),
                ("source", models.CharField(blank=True, max_length=16, verbose_name="from")),
                ("target", models.CharField(blank=True, max_length=16, verbose_name="to")),
                ("cause", models.TextField()),
                ("node", models.TextField(blank=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Victim",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pod", models.TextField()),
                ("node", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
                (
                    "decision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="victims", to="history.decision"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WaitingPod",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pod", models.TextField()),
                ("since", models.BigIntegerField()),
                ("until", models.BigIntegerField(blank=True, null=True)),
                ("entry", models.BinaryField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Frame",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.BigIntegerField()),
                ("body", models.TextField()),
                ("progress", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("cluster", "seq"), name="frame_once")],
            },
        ),
        migrations.CreateModel(
            name="NodeEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.BigIntegerField(verbose_name="frame")),
                ("time", models.DateTimeField()),
                ("node", models.TextField()),
                ("pod", models.TextField(blank=True)),
                ("reason", models.TextField()),
                ("message", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="runtime.cluster",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["cluster", "id"], name="event_latest"),
                    models.Index(fields=["cluster", "pod", "id"], name="event_by_pod"),
                    models.Index(fields=["cluster", "node", "id"], name="event_by_node"),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="nodelist",
            constraint=models.UniqueConstraint(fields=("cluster", "digest"), name="node_list_once"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["cluster", "id"], name="decision_latest"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["cluster", "time"], name="decision_by_time"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["cluster", "pod", "id"], name="decision_by_pod"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                fields=["cluster", "node", "id", "outcome", "workload", "namespace"], name="decision_by_node"
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["cluster", "workload", "id", "outcome"], name="decision_by_workload"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["cluster", "namespace", "id", "outcome"], name="decision_by_namespace"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["cluster", "outcome", "id"], name="decision_by_outcome"),
        ),
        migrations.AddIndex(
            model_name="objectversion",
            index=models.Index(fields=["cluster", "until"], name="version_by_end"),
        ),
        migrations.AddIndex(
            model_name="objectversion",
            index=models.Index(fields=["cluster", "kind", "namespace", "name", "id"], name="version_by_key"),
        ),
        migrations.AddIndex(
            model_name="objectversion",
            index=models.Index(fields=["cluster", "node", "until"], name="version_by_node"),
        ),
        migrations.AddIndex(
            model_name="reel",
            index=models.Index(fields=["cluster", "seq"], name="reel_by_frame"),
        ),
        migrations.AddIndex(
            model_name="reel",
            index=models.Index(fields=["cluster", "time"], name="reel_by_time"),
        ),
        migrations.AddIndex(
            model_name="rejection",
            index=models.Index(fields=["cluster", "plugin", "decision"], name="rejection_by_plugin"),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("cluster",), name="snapshot_once"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(fields=("cluster", "span", "start"), name="tally_once"),
        ),
        migrations.AddIndex(
            model_name="transition",
            index=models.Index(fields=["cluster", "id"], name="transition_latest"),
        ),
        migrations.AddIndex(
            model_name="transition",
            index=models.Index(fields=["cluster", "pod", "id"], name="transition_by_pod"),
        ),
        migrations.AddIndex(
            model_name="victim",
            index=models.Index(fields=["cluster", "id"], name="victim_latest"),
        ),
        migrations.AddIndex(
            model_name="victim",
            index=models.Index(fields=["cluster", "pod", "id"], name="victim_by_pod"),
        ),
        migrations.AddIndex(
            model_name="victim",
            index=models.Index(fields=["cluster", "node", "id"], name="victim_by_node"),
        ),
        migrations.AddIndex(
            model_name="waitingpod",
            index=models.Index(fields=["cluster", "until"], name="waiting_by_end"),
        ),
    ]
