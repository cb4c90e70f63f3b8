//go:build !amd64 && !arm64

package neural

var tile = portableTile
