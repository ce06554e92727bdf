package system

import (
	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/types"
)

const domainName = "domain_catalog name, domain_schema name, domain_name name"

var standardDomainRelations = []relation{
	{name: "domains", rows: standardDomainRows, columns: domainName + `, data_type varchar,
	character_maximum_length int4, character_octet_length int4, character_set_catalog name, character_set_schema name,
	character_set_name name, collation_catalog name, collation_schema name, collation_name name, numeric_precision int4,
	numeric_precision_radix int4, numeric_scale int4, datetime_precision int4, interval_type varchar,
	interval_precision int4, domain_default varchar, udt_catalog name, udt_schema name, udt_name name,
	scope_catalog name, scope_schema name, scope_name name, maximum_cardinality int4, dtd_identifier name=1`},
	{name: "domain_constraints", rows: eachDomainConstraint(domainConstraintRow),
		columns: constraintName + ", " + domainName + ", is_deferrable varchar=NO, initially_deferred varchar=NO"},
	{name: "column_domain_usage", rows: eachAccessible(columnDomainRows),
		columns: domainName + ", table_catalog name, table_schema name, table_name name, column_name name"},
	{name: "attributes", rows: eachRelation(standardAttributeRows), columns: `udt_catalog name, udt_schema name,
	udt_name name, attribute_name name, ordinal_position int4, attribute_default varchar, is_nullable varchar=YES,
	data_type varchar, character_maximum_length int4, character_octet_length int4, character_set_catalog name,
	character_set_schema name, character_set_name name, collation_catalog name, collation_schema name,
	collation_name name, numeric_precision int4, numeric_precision_radix int4, numeric_scale int4,
	datetime_precision int4, interval_type varchar, interval_precision int4, attribute_udt_catalog name,
	attribute_udt_schema name, attribute_udt_name name, scope_catalog name, scope_schema name, scope_name name,
	maximum_cardinality int4, dtd_identifier name, is_derived_reference_attribute varchar=NO`},
}

// describeDomain adds to a row of pg_type what only a domain has.
func (r *reader) describeDomain(domain *catalog.Domain, values row) {
	values["typbasetype"], values["typtypmod"] = number(domain.Over), number(domain.Mod)
	values["typnotnull"] = flag(domain.NotNull != nil)
	values["typndims"] = number(either(domain.Type.Domain.Over.IsArray(), 1, 0))
	if domain.Default != nil {
		values["typdefaultbin"] = nodeTree(defaultNode, domain.ID, 0)
		values["typdefault"] = r.domainDefault(domain, false)
	}
}

func (r *reader) domainDefault(domain *catalog.Domain, pretty bool) types.Value {
	if domain.Default == nil {
		return types.Null
	}
	value, err := bind.DomainDefault(r.Env, domain)
	if err != nil {
		return r.fail(err)
	}
	return text(r.sql(asWritten(value), pretty))
}

// domainExpr is the text of the default or the check that a pg_node_tree points at.
func (r *reader) domainExpr(kind string, domain *catalog.Domain, part catalog.OID, pretty bool) types.Value {
	if kind == defaultNode {
		return r.domainDefault(domain, pretty)
	}
	stored := lists.First(domain.Checks, func(c catalog.Check) bool { return c.ID == part })
	if stored == nil {
		return types.Null
	}
	bound, err := bind.DomainCheck(r.Env, domain, *stored)
	if err != nil {
		return r.fail(err)
	}
	return text(explain.CheckSQL(r.Env, bound, pretty))
}

// domainConstraint gives nil for an OID that is no constraint of a domain's.
func (r *reader) domainConstraint(id catalog.OID) (*catalog.Domain, *catalog.Check) {
	if domain := r.cat.DomainOfConstraint(id); domain != nil {
		for _, constraint := range domain.Constraints() {
			if constraint.ID == id {
				return domain, constraint
			}
		}
	}
	return nil, nil
}

func (r *reader) domainConstraintDefinition(domain *catalog.Domain, c *catalog.Check, pretty bool) string {
	if c == domain.NotNull {
		return "NOT NULL"
	}
	return "CHECK (" + r.domainExpr(checkNode, domain, c.ID, pretty).Text() + ")" + either(c.NotValid, " NOT VALID", "")
}

func domainConstraintRows(r *reader, emit func(row)) {
	for domain := range all[*catalog.Domain](r) {
		for _, c := range domain.Constraints() {
			emit(row{
				"oid": number(c.ID), "conname": text(c.Name), "connamespace": number(domain.Parent),
				"contype": text(either(c == domain.NotNull, notNull, check)), "conrelid": number(0),
				"contypid": number(domain.ID), "condeferrable": flag(false), "condeferred": flag(false),
				"convalidated": flag(!c.NotValid), "connoinherit": flag(false),
				"conbin":      onlyIf(c != domain.NotNull, nodeTree(checkNode, domain.ID, c.ID)),
				"confupdtype": text(" "), "confdeltype": text(" "), "confmatchtype": text(" "),
			})
		}
	}
}

// eachDomainConstraint makes a row of information_schema from each, and adds the constraint's name.
func eachDomainConstraint(one func(*reader, *catalog.Domain, *catalog.Check) row) func(*reader, func(row)) {
	return func(r *reader, emit func(row)) {
		for domain := range all[*catalog.Domain](r) {
			for _, c := range domain.Constraints() {
				if r.isAccessible(domain) {
					emit(r.naming("constraint", domain.Parent, c.Name, one(r, domain, c)))
				}
			}
		}
	}
}

func domainConstraintRow(r *reader, domain *catalog.Domain, _ *catalog.Check) row {
	return r.naming("domain", domain.Parent, domain.Name, row{})
}

func domainCheckRow(r *reader, domain *catalog.Domain, c *catalog.Check) row {
	if c == domain.NotNull {
		return row{"check_clause": text("VALUE IS NOT NULL")}
	}
	return row{"check_clause": r.domainExpr(checkNode, domain, c.ID, false)}
}

func standardDomainRows(r *reader, emit func(row)) {
	for domain := range all[*catalog.Domain](r) {
		if r.isAccessible(domain) {
			values := r.describeType("udt", domain.Type.Domain.Over, domain.Mod)
			r.namingCollation(domain.Type.OwnCollation(), values)
			values["domain_default"] = r.domainDefault(domain, false)
			emit(r.naming("domain", domain.Parent, domain.Name, values))
		}
	}
}

func columnDomainRows(r *reader, table *catalog.Relation, emit func(row)) {
	for _, column := range table.Columns {
		if domain := r.cat.Domain(column.TypeID); domain != nil && r.cat.Owns(r.Role(), domain) {
			values := r.naming("table", table.Parent, table.Name, row{"column_name": text(column.Name)})
			emit(r.naming("domain", domain.Parent, domain.Name, values))
		}
	}
}

func standardAttributeRows(r *reader, composite *catalog.Relation, emit func(row)) {
	if composite.Kind() != catalog.CompositeKind || !r.isAccessible(composite) {
		return
	}
	for _, column := range composite.Columns {
		values := r.describeType("attribute_udt", column.Type, column.Mod)
		values["attribute_name"], values["ordinal_position"] = text(column.Name), number(column.ID)
		values["dtd_identifier"] = digits(int64(column.ID))
		emit(r.naming("udt", composite.Parent, composite.Name, values))
	}
}

func (w dependencyWriter) addDomain(domain *catalog.Domain) {
	self := w.addressOf(domain.ID)
	w.add(self, w.addressOf(domain.Over), normal)
	w.add(self, w.addressOf(catalog.UsersCollation(domain.Collation)), normal)
	if domain.Default != nil {
		w.addText(self, domain.Default)
	}
	for _, c := range domain.Constraints() {
		constraint := address{listedIn: constraintCatalog, id: c.ID}
		w.add(constraint, self, automatic)
		w.addText(constraint, &c.Expr)
	}
}
