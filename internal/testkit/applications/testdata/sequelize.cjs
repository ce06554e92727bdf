// Uses Sequelize as an application does: it syncs and alters models, reads the schema back, and queries.
const { Sequelize, DataTypes, Op } = require('sequelize')

const db = new Sequelize(process.env.DATABASE_URL, { logging: false, define: { timestamps: false } })
const show = (label, value) => console.log(label, JSON.stringify(value))

const Author = db.define('author', {
  name: { type: DataTypes.STRING(40), allowNull: false, unique: true },
  mood: { type: DataTypes.ENUM('calm', 'wild'), defaultValue: 'calm' },
  email: DataTypes.CITEXT,
  address: DataTypes.INET
})
const Book = db.define('book', {
  title: { type: DataTypes.TEXT, comment: 'As printed' },
  price: DataTypes.DECIMAL(8, 2),
  tags: DataTypes.ARRAY(DataTypes.TEXT),
  details: DataTypes.JSONB,
  pages: DataTypes.RANGE(DataTypes.INTEGER)
}, { indexes: [{ fields: ['details'], using: 'gin' }, { fields: ['title'], unique: true }] })
Author.hasMany(Book, { onDelete: 'CASCADE' })
Book.belongsTo(Author)

async function describe () {
  const schema = db.getQueryInterface()
  show('tables', (await schema.showAllTables()).sort())
  for (const table of ['authors', 'books']) {
    for (const column of Object.entries(await schema.describeTable(table)).sort()) show(table, column)
    show('indexes', (await schema.showIndex(table)).map(index => index.definition))
    show('references', (await schema.getForeignKeyReferencesForTable(table)).map(key => key.constraintName))
  }
}

async function query () {
  const [author, created] = await Author.findOrCreate({ where: { name: 'Émile' }, defaults: { email: 'E@Example.org' } })
  show('created', [created, (await Author.findOrCreate({ where: { name: 'Émile' } }))[1]])
  await Book.bulkCreate([1, 2, 3].map(n => ({
    title: `Volume ${n}`, price: n * 2.5, tags: ['novel', `v${n}`], details: { print: { year: 1870 + n } },
    pages: [n, n * 100], authorId: author.id
  })))
  await Book.upsert({ title: 'Volume 2', price: 9 })
  const titles = async where => (await Book.findAll({ where, order: ['id'] })).map(book => book.title)
  show('by path', await titles({ 'details.print.year': { [Op.gt]: 1871 } }))
  show('by containment', await titles({ details: { [Op.contains]: { print: { year: 1871 } } } }))
  show('by tag', await titles({ tags: { [Op.overlap]: ['v3'] } }))
  show('by range', await titles({ pages: { [Op.contains]: [150, 160] } }))
  show('by case', await Author.count({ where: { email: 'e@example.ORG', name: { [Op.iLike]: 'éMILE' } } }))
  show('nested', await Author.findAll({ include: { model: Book, attributes: ['price'] }, limit: 1, order: [[Book, 'id']] }))
  show('refused', await Author.create({ name: 'Émile' }).catch(error => [error.name, error.fields]))
  await db.transaction(async transaction => (await Author.findByPk(author.id, { transaction, lock: true })).destroy({ transaction }))
  show('left', await Book.count())
}

async function main () {
  await db.query('CREATE EXTENSION IF NOT EXISTS citext')
  await db.sync({ force: true })
  await db.sync({ alter: true })
  await describe()
  await query()
  await db.drop({})
  await db.close()
}

main()
