# There is no provider or backend block, so this folder serves as a root and as a module.
terraform {
  required_version = ">= 1.11"

  # Exactly those that the tests run with, since no lock file travels with a module.
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "7.33.0"
    }
    archive = {
      source  = "hashicorp/archive"
      version = "2.8.0"
    }
  }
}
