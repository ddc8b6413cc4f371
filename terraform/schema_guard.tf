# A feed edit destroys nothing. deletion_protection is not enough for that: when a column leaves the
# schema, the provider runs ALTER TABLE DROP COLUMN and calls it an update. So the feeds are compared
# with the live tables first. That happens in the plan or, if a dataset is itself about to change,
# during the apply and before any table is updated.

data "google_bigquery_tables" "live" {
  project    = var.project
  dataset_id = google_bigquery_dataset.main.dataset_id
}

# Reading a missing table is an error, and for_each can't wait for the listing on a first apply.
# A table that doesn't exist yet is therefore read from this one.
resource "google_bigquery_table" "placeholder" {
  project             = var.project
  dataset_id          = google_bigquery_dataset.staging.dataset_id
  table_id            = "_placeholder"
  description         = "Always empty. Terraform reads it in place of a table that doesn't exist yet."
  deletion_protection = false
}

data "google_bigquery_table" "live" {
  for_each = local.tables

  project    = var.project
  dataset_id = contains(local.live_names, each.key) ? local.dataset : google_bigquery_table.placeholder.dataset_id
  table_id   = contains(local.live_names, each.key) ? each.key : google_bigquery_table.placeholder.table_id
}

locals {
  live_tables   = coalesce(data.google_bigquery_tables.live.tables, [])
  live_names    = local.live_tables[*].table_id
  type_synonyms = { INT64 = "INTEGER", FLOAT64 = "FLOAT", BOOL = "BOOLEAN" }

  comparisons = {
    for name, table in data.google_bigquery_table.live : name => {
      old = {
        for field in jsondecode(coalesce(table.schema, "[]")) : field.name => {
          type = lookup(local.type_synonyms, field.type, field.type)
          mode = try(field.mode, "NULLABLE")
        }
      }
      new            = { for field in local.tables[name].fields : field.name => field }
      old_partitions = join("", [for by in coalesce(table.time_partitioning, []) : "${by.type}(${by.field})"])
      new_partitions = join("", [for column in local.tables[name].partition_by : "DAY(${column})"])
    } if contains(local.live_names, name)
  }

  unsafe_changes = flatten([
    for name, table in local.comparisons : [
      [for column, old in table.old : "${name}: drops the column ${column}" if !can(table.new[column])],
      [
        for column, old in table.old : "${name}: changes ${column} from ${old.type} to ${table.new[column].type}"
        if try(table.new[column].type != old.type, false)
      ],
      [
        for column, new in table.new :
        can(table.old[column]) ? "${name}: makes ${column} required" : "${name}: adds the required column ${column}"
        if new.mode == "REQUIRED" && try(table.old[column].mode != "REQUIRED", true)
      ],
      table.old_partitions == table.new_partitions ? [] : [
        "${name}: changes the partitions from ${coalesce(table.old_partitions, "none")} to ${coalesce(table.new_partitions, "none")}"
      ],
    ]
  ])

  # The label holds the table's own name, so neither a user's table nor a copy of ours counts.
  abandoned_tables = [
    for table in local.live_tables : table.table_id
    if try(table.labels["dropload-table"], "") == substr(lower(table.table_id), 0, 63) && !can(local.tables[table.table_id])
  ]
}

resource "terraform_data" "schema_guard" {
  lifecycle {
    precondition {
      condition     = !var.protect_data || length(local.unsafe_changes) == 0
      error_message = <<-TEXT
        A feed may gain a nullable column or relax `required`, but this edit does more:
          ${join("\n  ", local.unsafe_changes)}
        Take the edit back, or change the table by hand and deploy again. To rename a column:
          ALTER TABLE `${var.project}.${local.dataset}.TABLE` RENAME COLUMN OLD TO NEW
        To drop one, with its values:
          ALTER TABLE `${var.project}.${local.dataset}.TABLE` DROP COLUMN NAME
        For anything else, set the rows aside, deploy, and INSERT them into the new table:
          bq cp ${var.project}:${local.dataset}.TABLE ${var.project}:${local.dataset}.TABLE_old
          bq rm -t ${var.project}:${local.dataset}.TABLE
        See "Changing a table" in docs/how-to/change-a-feed.md.
      TEXT
    }

    precondition {
      condition     = !var.protect_data || length(local.abandoned_tables) == 0
      error_message = <<-TEXT
        No feed declares these tables any more, so they would be dropped: ${join(", ", local.abandoned_tables)}.
        To rename a feed, follow the steps in docs/how-to/change-a-feed.md, which keep its rows and its history.
        Otherwise put the feed or summary back, or copy and remove each table by hand and deploy again:
          bq cp ${var.project}:${local.dataset}.TABLE ${var.project}:${local.dataset}.TABLE_old
          bq rm -t ${var.project}:${local.dataset}.TABLE
        See "Changing a table" in docs/how-to/change-a-feed.md.
      TEXT
    }
  }
}
