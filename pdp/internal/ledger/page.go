package ledger

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"google.golang.org/protobuf/encoding/protowire"
)

// page holds the postings in (low, high].
type page struct {
	low, high string
	encoded   []byte   // until it is parsed
	postings  []string // after that
}

func pageIn(row Row) (*page, error) {
	rest := fields{b: row.Value}
	low := string(rest.bytes())
	if rest.broken {
		return nil, errBrokenPage
	}
	return &page{low: low, high: row.Key[8:], encoded: rest.b}, nil
}

var errBrokenPage = damagedIndex("a page cannot be read")

// parse reads the page's postings. With a prefix, it keeps only those that start so.
func (p *page) parse(prefix string) error {
	rest := fields{b: p.encoded}
	var (
		text []byte // one string holds them all
		ends []int
	)
	if prefix == "" {
		text, ends = make([]byte, 0, 4*len(p.encoded)), make([]int, 0, 640)
	}
	for posting := make([]byte, 0, 64); len(rest.b) > 0; {
		posting = rest.nextPosting(posting)
		start := posting[:min(len(posting), len(prefix))]
		if string(start) < prefix {
			continue
		}
		if string(start) > prefix {
			break
		}
		text = append(text, posting...)
		ends = append(ends, len(text))
	}
	if rest.broken {
		return errBrokenPage
	}
	all, start := string(text), 0
	p.postings, p.encoded = make([]string, len(ends)), nil
	for i, end := range ends {
		p.postings[i], start = all[start:end], end
	}
	return nil
}

func maskSize(length int) int { return (length + 7) / 8 }

// appendPosting writes a posting as its difference from the one before, which must not be the same.
func appendPosting(page, posting, before []byte) []byte {
	if len(posting) != len(before) {
		page = append(page, make([]byte, maskSize(len(before)))...)
		page = protowire.AppendVarint(page, uint64(len(posting)))
	}
	masks := len(page)
	page = append(page, make([]byte, maskSize(len(posting)))...)
	for i := 0; i < len(posting); i += 8 {
		mask := differingBytes(posting[i:], before[min(i, len(before)):])
		page[masks+i/8] = mask
		if mask == 0xff {
			page = append(page, posting[i:i+8]...)
			continue
		}
		for ; mask != 0; mask &= mask - 1 {
			page = append(page, posting[i+bits.TrailingZeros8(mask)])
		}
	}
	return page
}

// differingBytes has a bit for each of a's first eight bytes that b lacks or has otherwise.
func differingBytes(a, b []byte) (mask byte) {
	if len(a) >= 8 && len(b) >= 8 {
		const lowBits, highBit = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
		x := binary.LittleEndian.Uint64(a) ^ binary.LittleEndian.Uint64(b)
		isNotZero := (x&lowBits + lowBits | x) & highBit
		return byte(isNotZero >> 7 * 0x0102040810204080 >> 56) // the product gathers those bits in its top byte
	}
	for i := range min(len(a), 8) {
		if i >= len(b) || a[i] != b[i] {
			mask |= 1 << i
		}
	}
	return mask
}

// nextPosting undoes appendPosting. It turns the posting before into the next.
func (f *fields) nextPosting(posting []byte) []byte {
	mask := f.take(maskSize(len(posting)))
	if !slices.ContainsFunc(mask, func(b byte) bool { return b != 0 }) {
		length := int(min(f.number(), 1<<16))
		posting, mask = slices.Grow(posting, length)[:length], f.take(maskSize(length))
	}
	for i, differing := range mask {
		if differing == 0xff && 8*i+8 <= len(posting) && len(f.b) >= 8 {
			*(*[8]byte)(posting[8*i:]), f.b = [8]byte(f.b), f.b[8:]
			continue
		}
		for ; differing != 0; differing &= differing - 1 {
			place := 8*i + bits.TrailingZeros8(differing)
			if place >= len(posting) || len(f.b) == 0 {
				f.skip(-1)
				return posting
			}
			posting[place], f.b = f.b[0], f.b[1:]
		}
	}
	return posting
}

// search gives the place of the first posting that is not below one.
func (p *page) search(posting string) int { return sort.SearchStrings(p.postings, posting) }

func (p *page) holds(posting string) bool { return p.low < posting && posting <= p.high }
