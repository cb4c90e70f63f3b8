package decoy

import (
	"encoding/binary"
	"strings"
)

const pageSize = 4096

// sqlite makes a database of one table from its CREATE TABLE line, followed by rows of text
// columns parted by "|". The rows must fit one page. See https://www.sqlite.org/fileformat.html.
func sqlite(table string) string {
	lines := strings.Split(strings.TrimSpace(table), "\n")
	name := strings.Fields(lines[0])[2]
	var rows [][]any
	for _, line := range lines[1:] {
		var row []any
		for column := range strings.SplitSeq(line, "|") {
			row = append(row, column)
		}
		rows = append(rows, row)
	}
	const headerSize, tablePage = 100, byte(2)
	first := leafPage(headerSize, [][]any{{"table", name, name, tablePage, lines[0]}})
	copy(first, "SQLite format 3\x00\x10\x00\x01\x01\x00\x40\x20\x20")
	// Change counter, page count, schema cookie, schema format, UTF-8, valid-for, library version.
	for offset, value := range map[int]uint32{24: 1, 28: 2, 40: 1, 44: 4, 56: 1, 92: 1, 96: 3045001} {
		binary.BigEndian.PutUint32(first[offset:], value)
	}
	return string(first) + string(leafPage(0, rows))
}

func leafPage(start int, rows [][]any) []byte {
	page, end := make([]byte, pageSize), pageSize
	for i, row := range rows {
		payload := record(row)
		cell := append(appendVarint(appendVarint(nil, len(payload)), i+1), payload...)
		end -= len(cell)
		copy(page[end:], cell)
		binary.BigEndian.PutUint16(page[start+8+2*i:], uint16(end))
	}
	page[start] = 0x0D
	binary.BigEndian.PutUint16(page[start+3:], uint16(len(rows)))
	binary.BigEndian.PutUint16(page[start+5:], uint16(end))
	return page
}

func record(columns []any) []byte {
	var types, values []byte
	for _, column := range columns {
		switch column := column.(type) {
		case byte:
			types, values = append(types, 1), append(values, column)
		case string:
			types, values = appendVarint(types, 13+2*len(column)), append(values, column...)
		}
	}
	return append(append([]byte{byte(len(types) + 1)}, types...), values...)
}

// appendVarint handles numbers below 16384, which is all that one page can need.
func appendVarint(to []byte, n int) []byte {
	if n >= 0x80 {
		to = append(to, byte(n>>7)|0x80)
	}
	return append(to, byte(n&0x7F))
}
