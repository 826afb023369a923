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
            name="Snapshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.BigIntegerField()),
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
            index=models.Index(fields=["cluster", "pod", "id"], name="decision_by_pod"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["cluster", "node", "id"], name="decision_by_node"),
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
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("cluster",), name="snapshot_once"),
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
            index=models.Index(fields=["cluster", "pod", "id"], name="victim_by_pod"),
        ),
        migrations.AddIndex(
            model_name="victim",
            index=models.Index(fields=["cluster", "node", "id"], name="victim_by_node"),
        ),
        migrations.AddConstraint(
            model_name="waitingpod",
            constraint=models.UniqueConstraint(fields=("cluster", "pod"), name="waiting_once"),
        ),
    ]
