module.exports = "first edition";
