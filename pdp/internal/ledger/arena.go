package ledger

import "encoding/binary"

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
type arenaRef struct {
	length int32
	first  [4]byte // the number of its first cell, or else the string itself if it fits, as a count does
}

func (r arenaRef) isInline() bool { return int(r.length) <= len(r.first) }

func (r arenaRef) firstCell() int32 { return int32(binary.LittleEndian.Uint32(r.first[:])) }

// size is how many bytes of the arena the string takes.
func (r arenaRef) size() int {
	if r.isInline() {
		return 0
	}
	return (int(r.length) + cellData - 1) / cellData * cellSize
}

func (a *arena) cell(n int32) *cell { return &a.chunks[(n-1)/cellsPerChunk][(n-1)%cellsPerChunk] }

func (a *arena) store(b []byte) arenaRef {
	ref := arenaRef{length: int32(len(b))}
	if ref.isInline() {
		copy(ref.first[:], b)
		return ref
	}
	var first int32
	for link := &first; len(b) > 0; {
		*link = a.take()
		c := a.cell(*link)
		b, c.next, link = b[copy(c.data[:], b):], 0, &c.next
	}
	binary.LittleEndian.PutUint32(ref.first[:], uint32(first))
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
	if ref.isInline() {
		return append(buffer, ref.first[:ref.length]...)
	}
	for n, left := ref.firstCell(), int(ref.length); n != 0; left -= cellData {
		c := a.cell(n)
		n, buffer = c.next, append(buffer, c.data[:min(left, cellData)]...)
	}
	return buffer
}

// free keeps the cells in their order, so a string that is replaced stays in one place.
func (a *arena) free(ref arenaRef) {
	if ref.isInline() {
		return
	}
	last := a.cell(ref.firstCell())
	for last.next != 0 {
		last = a.cell(last.next)
	}
	last.next, a.unused, a.unusedSize = a.unused, ref.firstCell(), a.unusedSize+ref.size()
}
