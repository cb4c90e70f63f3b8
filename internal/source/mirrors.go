package source

import (
	"cordon/internal/source/npm"
	"cordon/internal/source/pypi"
)

// Mirrors gives the URLs of the user's default registries.
func Mirrors() []string { return []string{npm.NewRegistry().Address(""), pypi.NewIndex().Address()} }
