package neural

import (
	_ "embed"
	"encoding/binary"
	"math"
	"strings"
	"sync"
)

// The files hold their numbers in the order in which Load reads them. Matrices are used where they lie,
// so that all running copies of the program share them.
var (
	//go:embed weights/vocabulary.txt
	vocabularyFile string
	//go:embed weights/words.bin
	wordsFile []byte
	//go:embed weights/ends.bin
	endsFile []byte
	//go:embed weights/block0.bin
	block0File []byte
	//go:embed weights/block1.bin
	block1File []byte
	//go:embed weights/block2.bin
	block2File []byte
	//go:embed weights/block3.bin
	block3File []byte
	//go:embed weights/block4.bin
	block4File []byte
	//go:embed weights/block5.bin
	block5File []byte
)

// Load gives the built-in network.
var Load = sync.OnceValue(func() *Network {
	n := &Network{vocabulary: make(map[string]int, strings.Count(vocabularyFile, "\n")), recent: map[[positions]piece]float64{}}
	for line := range strings.Lines(vocabularyFile) {
		n.vocabulary[strings.TrimSuffix(line, "\n")] = len(n.vocabulary)
	}
	words, ends := unread(wordsFile), unread(endsFile)
	n.scales = words.floats(len(n.vocabulary))
	n.vectors = words
	n.parts, n.positions, n.first = ends.floats(parts*width), ends.floats(positions*width), ends.norm()
	n.output, n.bias = ends.floats(width), ends.floats(1)[0]
	for _, file := range []unread{block0File, block1File, block2File, block3File, block4File, block5File} {
		n.blocks = append(n.blocks, block{
			file.layer(width, 3*width), file.layer(width, width), file.layer(width, inner), file.layer(inner, width), file.norm(), file.norm(),
		})
	}
	return n
})

// unread is the rest of a file.
type unread []byte

func (u *unread) bytes(count int) (taken []byte) {
	taken, *u = (*u)[:count], (*u)[count:]
	return taken
}

func (u *unread) floats(count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(u.bytes(4)))
	}
	return values
}

func (u *unread) layer(inputs, outputs int) layer {
	return layer{scales: u.floats(outputs), biases: u.floats(outputs), weights: u.bytes(inputs * outputs)}
}

func (u *unread) norm() normalizer { return normalizer{u.floats(width), u.floats(width)} }
