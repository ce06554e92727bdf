package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/pingcap/go-tpc/tpch/dbgen"
)

// tpchTables is the schema of TPC-H, whose rows come from the port of its dbgen in go-tpc.
var tpchTables = []struct{ name, columns string }{
	{"region", "r_regionkey int PRIMARY KEY, r_name text, r_comment text"},
	{"nation", "n_nationkey int PRIMARY KEY, n_name text, n_regionkey int, n_comment text"},
	{"supplier", `s_suppkey int PRIMARY KEY, s_name text, s_address text, s_nationkey int, s_phone text,
		s_acctbal numeric(15,2), s_comment text`},
	{"customer", `c_custkey int PRIMARY KEY, c_name text, c_address text, c_nationkey int, c_phone text,
		c_acctbal numeric(15,2), c_mktsegment text, c_comment text`},
	{"part", `p_partkey int PRIMARY KEY, p_name text, p_mfgr text, p_brand text, p_type text, p_size int,
		p_container text, p_retailprice numeric(15,2), p_comment text`},
	{"partsupp", `ps_partkey int, ps_suppkey int, ps_availqty int, ps_supplycost numeric(15,2), ps_comment text,
		PRIMARY KEY (ps_partkey, ps_suppkey)`},
	{"orders", `o_orderkey int PRIMARY KEY, o_custkey int, o_orderstatus text, o_totalprice numeric(15,2),
		o_orderdate date, o_orderpriority text, o_clerk text, o_shippriority int, o_comment text`},
	{"lineitem", `l_orderkey int, l_partkey int, l_suppkey int, l_linenumber int, l_quantity numeric(15,2),
		l_extendedprice numeric(15,2), l_discount numeric(15,2), l_tax numeric(15,2), l_returnflag text,
		l_linestatus text, l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct text,
		l_shipmode text, l_comment text, PRIMARY KEY (l_orderkey, l_linenumber)`},
}

const ordersAtScaleOne = 1_500_000

// tpchData is a dbgen.Loader of all tables. It writes a CSV file for each, and holds the last orders back.
type tpchData struct {
	folder string
	files  map[string]*csv.Writer
	// toLoad and toHold count down the orders.
	toLoad, toHold int
	// newOrders are statements that each insert an order with its lines.
	newOrders []string
}

var errEnoughOrders = errors.New("there are enough orders")

// generateTPCH takes the size for the scale. Below 1, only the orders and their lines are fewer.
func (t *trial) generateTPCH(newOrders int) (*tpchData, error) {
	d := &tpchData{
		folder: t.folder, files: map[string]*csv.Writer{},
		toLoad: max(t.sized(ordersAtScaleOne)-newOrders, 1), toHold: newOrders,
	}
	for _, table := range tpchTables {
		file, err := os.Create(filepath.Join(d.folder, table.name))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		d.files[table.name] = csv.NewWriter(file)
	}
	tables := []dbgen.Table{dbgen.TRegion, dbgen.TNation, dbgen.TSupp, dbgen.TCust, dbgen.TPart, dbgen.TOrder}
	loaders := map[dbgen.Table]dbgen.Loader{}
	for _, table := range tables {
		loaders[table] = d
	}
	dbgen.InitDbGen(int64(math.Ceil(t.Size)))
	if err := dbgen.DbGen(loaders, tables); err != nil && d.toHold > 0 {
		return nil, err
	}
	return d, d.Flush()
}

// record is the values of a row.
type record []string

// with adds values of one type.
func with[T any](r record, values ...T) record {
	for _, value := range values {
		r = append(r, fmt.Sprint(value))
	}
	return r
}

func (d *tpchData) Load(item any) error {
	money := dbgen.FmtMoney
	switch v := item.(type) {
	case *dbgen.Region:
		return d.write("region", with(with(nil, v.Code), v.Text, v.Comment))
	case *dbgen.Nation:
		return d.write("nation", with(with(with(with(nil, v.Code), v.Text), v.Join), v.Comment))
	case *dbgen.Supp:
		return d.write("supplier",
			with(with(with(with(nil, v.SuppKey), v.Name, v.Address), v.NationCode), v.Phone, money(v.Acctbal), v.Comment))
	case *dbgen.Cust:
		head := with(with(with(nil, v.CustKey), v.Name, v.Address), v.NationCode)
		return d.write("customer", with(head, v.Phone, money(v.Acctbal), v.MktSegment, v.Comment))
	case *dbgen.Part:
		for _, s := range v.S {
			if err := d.write("partsupp", with(with(nil, s.PartKey, s.SuppKey, s.Qty), money(s.SCost), s.Comment)); err != nil {
				return err
			}
		}
		head := with(with(with(nil, v.PartKey), v.Name, v.Mfgr, v.Brand, v.Type), v.Size)
		return d.write("part", with(head, v.Container, money(v.RetailPrice), v.Comment))
	case *dbgen.Order:
		return d.addOrder(v)
	}
	return fmt.Errorf("dbgen gave a %T", item)
}

func (d *tpchData) addOrder(o *dbgen.Order) error {
	money := dbgen.FmtMoney
	order := with(with(nil, o.OKey, o.CustKey), string(o.Status), money(o.TotalPrice), o.Date, o.OrderPriority, o.Clerk,
		fmt.Sprint(o.ShipPriority), o.Comment)
	var lines []record
	for _, l := range o.Lines {
		lines = append(lines, with(with(nil, l.OKey, l.PartKey, l.SuppKey, l.LCnt, l.Quantity), money(l.EPrice),
			money(l.Discount), money(l.Tax), string(l.RFlag), string(l.LStatus), l.SDate, l.CDate, l.RDate,
			l.ShipInstruct, l.ShipMode, l.Comment))
	}
	switch {
	case d.toLoad > 0:
		d.toLoad--
		return errors.Join(d.write("orders", order), d.write("lineitem", lines...))
	case d.toHold > 0:
		d.toHold--
		d.newOrders = append(d.newOrders, insertion("orders", order)+";"+insertion("lineitem", lines...))
		return nil
	}
	return errEnoughOrders
}

func insertion(table string, rows ...record) string {
	var values []string
	for _, row := range rows {
		values = append(values, "($$"+strings.Join(row, "$$, $$")+"$$)")
	}
	return "INSERT INTO " + table + " VALUES " + strings.Join(values, ", ")
}

func (d *tpchData) write(table string, rows ...record) error {
	for _, row := range rows {
		if err := d.files[table].Write(row); err != nil {
			return err
		}
	}
	return nil
}

func (d *tpchData) Flush() (err error) {
	for _, file := range d.files {
		file.Flush()
		err = errors.Join(err, file.Error())
	}
	return err
}

// load also makes the index without which PostgreSQL takes hours over queries 17 and 20.
func (d *tpchData) load(s *side) error {
	for _, table := range tpchTables {
		if err := s.Exec("CREATE TABLE " + table.name + " (" + table.columns + ")"); err != nil {
			return err
		}
		if err := s.Copy(table.name, filepath.Join(d.folder, table.name)); err != nil {
			return err
		}
	}
	return s.Exec("CREATE INDEX ON lineitem (l_partkey, l_suppkey)")
}
