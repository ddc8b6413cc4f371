locals {
  dataset           = replace(var.name, "-", "_")
  bigquery_location = coalesce(var.bigquery_location, var.region)

  ledger_dir = "${local.repository_root}/core/dropload/ledger"
  ledger_tables = {
    for name in ["loads", "displaced"] :
    name => "`${var.project}.${local.dataset}.${google_bigquery_table.this["_${name}"].table_id}`"
  }

  # A dataset takes a principal:// or principalSet:// member only with this prefix. Nothing else wants it.
  dataset_member = {
    for key, member in merge(local.writers, { for reader in var.readers : reader => reader }) :
    key => startswith(key, "principal") ? "iamMember:${member}" : member
  }
}

# On both datasets, `access` stands in for the default grants to the project's Viewers and Editors.
# It is ignored once the dataset exists, or each apply would remove the members that are granted one by one.
resource "google_bigquery_dataset" "main" {
  project     = var.project
  dataset_id  = local.dataset
  location    = local.bigquery_location
  description = "The feeds' tables, with the record of each load and reject."
  labels      = local.labels
  depends_on  = [google_project_service.api]

  access {
    role          = "OWNER"
    special_group = "projectOwners"
  }

  lifecycle {
    ignore_changes = [access]
  }
}

# No default expiry: the feeds' locks live here, and each staging table gets an expiry of its own.
resource "google_bigquery_dataset" "staging" {
  project = var.project
  # Two underscores, or it would be the main dataset of a deployment named NAME-staging.
  dataset_id                 = "${local.dataset}__staging"
  location                   = local.bigquery_location
  description                = "Rows on their way to ${local.dataset}, and the feeds' locks."
  labels                     = local.labels
  delete_contents_on_destroy = true
  max_time_travel_hours      = 48
  depends_on                 = [google_project_service.api]

  access {
    role          = "OWNER"
    special_group = "projectOwners"
  }

  lifecycle {
    ignore_changes = [access]
  }
}

resource "google_bigquery_table" "this" {
  for_each = local.tables

  project             = var.project
  dataset_id          = google_bigquery_dataset.main.dataset_id
  table_id            = each.key
  description         = each.value.description
  labels              = merge(local.labels, { dropload-table = substr(lower(each.key), 0, 63) })
  schema              = local.schemas[each.key]
  clustering          = length(each.value.cluster_by) > 0 ? each.value.cluster_by : null
  deletion_protection = var.protect_data

  dynamic "time_partitioning" {
    for_each = each.value.partition_by
    content {
      type  = "DAY"
      field = time_partitioning.value
      # 0 removes an expiry, while null would leave in force whichever the table has.
      expiration_ms = each.key == "_rejects" ? coalesce(var.reject_days, 0) * 86400000 : null
    }
  }

  depends_on = [terraform_data.schema_guard]
}

resource "google_bigquery_table" "deliveries" {
  project             = var.project
  dataset_id          = google_bigquery_dataset.main.dataset_id
  table_id            = "_deliveries"
  description         = "Each delivery's latest outcome."
  labels              = local.labels
  deletion_protection = false

  view {
    use_legacy_sql = false
    query = templatefile("${local.ledger_dir}/deliveries.sql", {
      loads    = local.ledger_tables.loads
      standing = templatefile("${local.ledger_dir}/standing.sql", local.ledger_tables)
    })
  }
}

# The sweep leaves files that are older than their feed to `dropload backfill`.
resource "google_storage_bucket_object" "since" {
  for_each = toset(keys(local.feeds))

  bucket       = google_storage_bucket.work.name
  name         = "since/${each.key}"
  content      = tostring(google_bigquery_table.this[each.key].creation_time)
  content_type = "text/plain"

  # A migration makes the table anew, but the feed is as old as before.
  lifecycle {
    ignore_changes = all
  }
}

# roles/bigquery.dataEditor could also alter and drop the tables.
resource "google_project_iam_custom_role" "row_editor" {
  project = var.project
  # A deleted role's id stays taken for weeks, so each new dataset gets a new one.
  role_id     = "${local.dataset}_rows_${google_bigquery_dataset.main.creation_time}"
  title       = "${var.name}: row editor"
  description = "Reads, inserts and deletes rows."
  permissions = [
    "bigquery.datasets.get",
    "bigquery.tables.get",
    "bigquery.tables.getData",
    "bigquery.tables.list",
    "bigquery.tables.updateData",
  ]
}

resource "google_bigquery_dataset_iam_member" "write" {
  for_each = local.writers

  project    = var.project
  dataset_id = google_bigquery_dataset.main.dataset_id
  role       = google_project_iam_custom_role.row_editor.name
  member     = local.dataset_member[each.key]
}

resource "google_bigquery_dataset_iam_member" "stage" {
  for_each = local.writers

  project    = var.project
  dataset_id = google_bigquery_dataset.staging.dataset_id
  role       = "roles/bigquery.dataEditor"
  member     = local.dataset_member[each.key]
}
