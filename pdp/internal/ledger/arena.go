package ledger

// arena holds many short byte strings where the garbage collector need not look at them. Each is a chain of cells of
// one size, so the room that any string frees suits any other.
type arena struct {
	chunks []*[cellsPerChunk]cell
	cells  int32 // how many have ever been used
	unused int32 // the first of a chain of freed cells
	// unusedSize is how many bytes those take.
	unusedSize int
}

const (
	cellSize      = 64 // a cache line
	cellData      = cellSize - 4
	cellsPerChunk = 1024
)

// Cells are numbered from 1, so that 0 can end a chain.
type cell struct {
	next int32
	data [cellData]byte
}

// arenaRef is where an arena has a string. Its zero value is the empty one.
type arenaRef struct{ first, length int32 }

// size is how many bytes of the arena the string takes.
func (r arenaRef) size() int { return (int(r.length) + cellData - 1) / cellData * cellSize }

func (a *arena) cell(n int32) *cell { return &a.chunks[(n-1)/cellsPerChunk][(n-1)%cellsPerChunk] }

func (a *arena) store(b []byte) arenaRef {
	ref := arenaRef{length: int32(len(b))}
	for link := &ref.first; len(b) > 0; {
		*link = a.take()
		c := a.cell(*link)
		b, c.next, link = b[copy(c.data[:], b):], 0, &c.next
	}
	return ref
}

func (a *arena) take() int32 {
	if n := a.unused; n != 0 {
		a.unused, a.unusedSize = a.cell(n).next, a.unusedSize-cellSize
		return n
	}
	if a.cells%cellsPerChunk == 0 {
		a.chunks = append(a.chunks, new([cellsPerChunk]cell))
	}
	a.cells++
	return a.cells
}

// load appends a string to a buffer.
func (a *arena) load(buffer []byte, ref arenaRef) []byte {
	for n, left := ref.first, int(ref.length); n != 0; left -= cellData {
		c := a.cell(n)
		n, buffer = c.next, append(buffer, c.data[:min(left, cellData)]...)
	}
	return buffer
}

// free keeps the cells in their order, so a string that is replaced stays in one place.
func (a *arena) free(ref arenaRef) {
	if ref.first == 0 {
		return
	}
	last := a.cell(ref.first)
	for last.next != 0 {
		last = a.cell(last.next)
	}
	last.next, a.unused, a.unusedSize = a.unused, ref.first, a.unusedSize+ref.size()
}
